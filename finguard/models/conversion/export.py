"""Export a torch model to a weight-free ONNX graph, whose weights are named inputs."""

from pathlib import Path
from typing import Any

import onnx
import torch
import transformers

from finguard.common.arrays import Float32Array
from finguard.models.conversion.checkpoint import MAX_TOKENS, select_prompts
from finguard.models.conversion.quantization import TOKEN_INPUT_NAMES
from finguard.models.conversion.torch_models import LOAD_OPTIONS, load_sentence_model
from finguard.models.model_directory import ModelKind


class ExportableModel(torch.nn.Module):
    """A torch model that maps token ids to a unit vector or a relevance logit."""

    def __init__(self, directory: Path, kind: ModelKind, scratch_directory: Path) -> None:
        super().__init__()
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        self._kind = kind
        self._scratch_directory = scratch_directory
        self.model: Any
        self.text_settings: dict[str, Any]
        if kind == "reranker":
            classifier_class = transformers.AutoModelForSequenceClassification
            self.model = classifier_class.from_pretrained(directory, **LOAD_OPTIONS)
            self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(directory)
            self.text_settings = {"max_tokens": MAX_TOKENS}
        else:
            self.model = load_sentence_model(directory, scratch_directory)
            self.tokenizer = self.model.tokenizer
            self.text_settings = {
                "max_tokens": self.model.max_seq_length,
                **select_prompts(self.model.prompts),
            }
        self.eval()
        transformer = next(m for m in self.modules() if isinstance(m, transformers.PreTrainedModel))
        self._weight_prefix = next(f"{name}." for name, m in self.named_modules() if m is transformer)
        self._weights = {name.removeprefix(self._weight_prefix): t for name, t in self.state_dict().items()}

    def forward(self, *tensors: torch.Tensor) -> Any:
        """Run the model on tensors in the order of `TOKEN_INPUT_NAMES`."""
        inputs = dict(zip(TOKEN_INPUT_NAMES, tensors, strict=False))
        if self._kind == "reranker":
            return self.model(**inputs).logits[:, -1:]
        return torch.nn.functional.normalize(self.model(inputs)["sentence_embedding"], dim=-1)

    def export_graph(self) -> onnx.ModelProto:
        """Trace the model. Each weight is an input that has its name in the checkpoint."""
        example = self._tokenize(["a short text", "a text that is a little longer"])
        input_names = list(TOKEN_INPUT_NAMES[: len(example)])
        path = self._scratch_directory / "float.onnx"
        # Tracing takes a third of the time of the dynamo exporter. `convert` checks its result.
        torch.onnx.export(
            self,
            example,
            path,
            dynamo=False,
            opset_version=20,
            export_params=False,
            keep_initializers_as_inputs=True,  # Or weights that happen to be equal would share an input.
            do_constant_folding=False,
            input_names=input_names,
            dynamic_axes={name: {0: "batch", 1: "tokens"} for name in input_names},
        )
        model = onnx.load(path)
        for value in model.graph.input:
            value.name = value.name.removeprefix(self._weight_prefix)
        for node in model.graph.node:
            node.input[:] = [name.removeprefix(self._weight_prefix) for name in node.input]
            node.ClearField("name")
            node.ClearField("doc_string")  # A stack trace, with local paths.
        return model

    def load_tensor(self, name: str) -> Float32Array:
        """Return the weight that the graph's input `name` stands for."""
        weight: Float32Array = self._weights[name].numpy()
        return weight

    def compute_output(self, text: str) -> Float32Array:
        """Return the float32 model's output for one text."""
        with torch.inference_mode():
            output: Float32Array = self(*self._tokenize([text]))[0].numpy()
        return output

    def _tokenize(self, texts: list[str]) -> tuple[torch.Tensor, ...]:
        batch = self.tokenizer(texts, padding=True, return_tensors="pt")
        return tuple(batch[name] for name in TOKEN_INPUT_NAMES if name in batch)
