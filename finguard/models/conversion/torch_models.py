"""Load a model in torch. Only child processes, scripts and benchmarks import this module."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from transformers import AutoModel

from finguard.common.arrays import Float32Array
from finguard.models.conversion.checkpoint import MAX_TOKENS, select_prompts
from finguard.models.conversion.download import download_model as download_model
from finguard.models.protocols import TextEncoder

LOAD_OPTIONS: dict[str, Any] = {
    "dtype": torch.float32,
    "attn_implementation": "eager",
    "use_safetensors": True,
}


def load_sentence_model(directory: Path, scratch_directory: Path) -> SentenceTransformer:
    """Load the encoder in `directory` in float32. Of a multimodal model, load only the text tower."""
    config_path = directory / "config.json"
    if config_path.is_file() and "vision_config" in json.loads(config_path.read_bytes()):
        directory = _save_text_tower(directory, scratch_directory / "text")
    model = SentenceTransformer(str(directory), device="cpu", model_kwargs=dict(LOAD_OPTIONS))
    model.max_seq_length = min(model.max_seq_length or MAX_TOKENS, MAX_TOKENS)
    return model


class FloatEncoder(TextEncoder):
    """An encoder as published, without quantization. Baselines use it."""

    def __init__(self, name: str) -> None:
        directory = download_model(name)
        self._scratch_directory = tempfile.TemporaryDirectory()
        self._model = load_sentence_model(directory, Path(self._scratch_directory.name))
        self.fingerprint = f"float32 {name} {directory.name}"
        self.query_prompt, self.document_prompt = select_prompts(self._model.prompts).values()

    def encode(self, texts: Sequence[str]) -> Float32Array:
        """Embed `texts` as they are, without adding a prompt."""
        vectors = self._model.encode(
            list(texts), prompt="", normalize_embeddings=True, show_progress_bar=False
        )
        return np.asarray(vectors, np.float32)


def _save_text_tower(directory: Path, output_directory: Path) -> Path:
    """Save the text model alone: the full one needs torchvision, and its chat template drops `<bos>`."""
    ignore_files = shutil.ignore_patterns(
        "*.safetensors*", "*processor_config.json", "chat_template*", "sentence_bert_config.json"
    )
    shutil.copytree(
        directory,
        output_directory,
        ignore=lambda parent, names: ignore_files(parent, names) if Path(parent) == directory else (),
        copy_function=shutil.copyfile,
    )
    model = AutoModel.from_pretrained(directory, vision_config=None, audio_config=None, use_safetensors=True)
    model.language_model.save_pretrained(output_directory)
    config_path = output_directory / "tokenizer_config.json"
    tokenizer_config = json.loads(config_path.read_bytes())
    for key in ("processor_class", "chat_template"):
        tokenizer_config.pop(key, None)
    config_path.write_text(json.dumps(tokenizer_config))
    return output_directory
