"""The child process that fine-tunes a whole encoder or reranker with sentence-transformers."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from datasets import Dataset
from sentence_transformers import (
    CrossEncoder,
    CrossEncoderTrainer,
    CrossEncoderTrainingArguments,
    SentenceTransformerTrainer,
    SentenceTransformerTrainingArguments,
)
from sentence_transformers.cross_encoder.losses import BinaryCrossEntropyLoss
from sentence_transformers.sentence_transformer.evaluation import InformationRetrievalEvaluator
from sentence_transformers.sentence_transformer.losses import (
    CachedMultipleNegativesRankingLoss,
    MultipleNegativesRankingLoss,
)

from finguard.common.child_process import emit_event, run_child_main
from finguard.errors import ModelError
from finguard.finetune.config import Hyperparameters
from finguard.finetune.trainers.batch_sampler import DistinctLabelBatchSampler
from finguard.models.conversion.download import download_model
from finguard.models.conversion.torch_models import load_sentence_model

type _TripletRows = Sequence[Mapping[str, str]]

_INVERSE_TEMPERATURE = 20
_MINI_BATCH_SIZE = 32  # The cached loss embeds a larger batch in parts of this size.
_CHECKPOINT_COUNT = 4


class _ProgressCallback(transformers.TrainerCallback):
    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if state.is_world_process_zero:
            emit_event("step", f"{state.global_step} {state.max_steps}")


class _SaveModelOnlyMixin:
    """Keeps training data out of checkpoints and of the saved model.

    By default, a trainer saves a model card that quotes rows, and a pickle of its arguments that
    includes the batch sampler's labels.
    """

    args: Any
    model: Any

    def add_model_card_callback(self, default_args_dict: dict[str, Any]) -> None:
        """Skip the callback that samples rows for the card, and looks up metadata on the Hub."""

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:  # noqa: FBT001, FBT002
        if self.args.should_save:
            self.model.save_pretrained(output_dir, create_model_card=False)


class _EncoderTrainer(_SaveModelOnlyMixin, SentenceTransformerTrainer):
    pass


class _RerankerTrainer(_SaveModelOnlyMixin, CrossEncoderTrainer):
    pass


def run_trainer(run_directory: str) -> None:
    """Train on `task.json` in `run_directory`, and save the model in its subdirectory `model`."""
    if torch.cuda.device_count() > 1 and "LOCAL_RANK" not in os.environ:
        _launch_on_all_gpus(run_directory)
        return
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    task = json.loads(Path(run_directory, "task.json").read_bytes())
    checkpoint_directory = Path(run_directory, "checkpoints")
    arguments = _build_training_arguments(task["hyperparameters"], checkpoint_directory)
    trainer: Any
    if task["hyperparameters"]["method"] == "reranker":
        trainer = _create_reranker_trainer(task, arguments)
    else:
        trainer = _create_encoder_trainer(task, arguments, Path(run_directory))
    trainer.add_callback(_ProgressCallback())
    trainer.train(resume_from_checkpoint=_find_latest_checkpoint(checkpoint_directory))
    trainer.save_model(str(Path(run_directory, "model")))


def _launch_on_all_gpus(run_directory: str) -> None:
    launcher = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu"]
    if exit_code := subprocess.call([*launcher, "-m", __spec__.name, run_directory]):
        raise ModelError(
            f"Training on several GPUs failed with exit code {exit_code}. "
            "Set CUDA_VISIBLE_DEVICES=0 to use one.",
            code="multi_gpu_training_failed",
            exit_code=exit_code,
        )


def _build_training_arguments(hyperparameters: Hyperparameters, output_directory: Path) -> dict[str, Any]:
    return {
        "output_dir": str(output_directory),
        "num_train_epochs": hyperparameters["epochs"],
        "per_device_train_batch_size": hyperparameters["batch_size"],
        "learning_rate": hyperparameters["learning_rate"],
        "warmup_steps": 0.1,
        "eval_strategy": "steps",
        "eval_steps": 1 / _CHECKPOINT_COUNT,
        "save_steps": 1 / _CHECKPOINT_COUNT,
        "save_total_limit": 2,
        # The optimizer's state would be saved as a pickle, so a resumed run resets it.
        "save_only_model": True,
        "load_best_model_at_end": True,
        "seed": hyperparameters["seed"],
        "use_cpu": not torch.accelerator.is_available(),
        "bf16": _supports_bfloat16(),  # Never float16, in which the default encoder returns NaN.
        "disable_tqdm": True,
        "report_to": "none",
    }


def _create_encoder_trainer(
    task: Mapping[str, Any], arguments: Mapping[str, Any], run_directory: Path
) -> _EncoderTrainer:
    """Train with InfoNCE. No prompts are added, because the texts already contain them."""
    hyperparameters: Hyperparameters = task["hyperparameters"]
    triplets: _TripletRows = task["training_triplets"]
    model = load_sentence_model(download_model(task["base"]), run_directory)
    loss: torch.nn.Module = MultipleNegativesRankingLoss(model, _INVERSE_TEMPERATURE)
    if hyperparameters["batch_size"] > _MINI_BATCH_SIZE:
        loss = CachedMultipleNegativesRankingLoss(
            model, _INVERSE_TEMPERATURE, mini_batch_size=_MINI_BATCH_SIZE
        )
    columns = ["anchor", "positive", "negative"] if hyperparameters["mined"] else ["anchor", "positive"]
    batch_sampler = partial(
        _create_batch_sampler, [triplet["label"] for triplet in triplets], hyperparameters
    )
    return _EncoderTrainer(
        model,
        SentenceTransformerTrainingArguments(
            **arguments, batch_sampler=batch_sampler, metric_for_best_model="cosine_ndcg@10"
        ),
        Dataset.from_dict({column: [triplet[column] for triplet in triplets] for column in columns}),
        loss=loss,
        evaluator=_create_retrieval_evaluator(task["validation_triplets"]),
    )


def _create_batch_sampler(
    labels: Sequence[str],
    hyperparameters: Hyperparameters,
    dataset: object,
    batch_size: int,
    *,
    drop_last: bool,
    **_: Any,
) -> Any:
    """Create the sampler for the trainer, ignoring the seed that it passes: that is not the run's."""
    return DistinctLabelBatchSampler(labels, batch_size, seed=hyperparameters["seed"], drop_last=drop_last)


def _create_retrieval_evaluator(triplets: _TripletRows) -> InformationRetrievalEvaluator:
    queries: dict[str, Any] = {triplet["anchor"]: triplet["anchor"] for triplet in triplets}
    corpus: dict[str, Any] = {
        text: text for triplet in triplets for text in (triplet["positive"], triplet["negative"])
    }
    relevant_documents = {
        triplet["anchor"]: {other["positive"] for other in triplets if other["label"] == triplet["label"]}
        for triplet in triplets
    }
    return InformationRetrievalEvaluator(
        queries, corpus, relevant_documents, query_prompt="", corpus_prompt=""
    )


def _create_reranker_trainer(task: Mapping[str, Any], arguments: Mapping[str, Any]) -> _RerankerTrainer:
    model = CrossEncoder(str(download_model(task["base"])), model_kwargs={"use_safetensors": True})
    return _RerankerTrainer(
        model,
        # The ranking of two texts is soon perfect, and a tie would select the first checkpoint.
        CrossEncoderTrainingArguments(**arguments, metric_for_best_model="loss"),
        _build_pair_dataset(task["training_triplets"]),
        _build_pair_dataset(task["validation_triplets"]),
        loss=BinaryCrossEntropyLoss(model),
    )


def _build_pair_dataset(triplets: _TripletRows) -> Any:
    return Dataset.from_list(
        [
            {"query": triplet["anchor"], "text": triplet[column], "label": label}
            for triplet in triplets
            for column, label in (("positive", 1.0), ("negative", 0.0))
        ]
    )


def _find_latest_checkpoint(directory: Path) -> str | None:
    """Return the latest complete checkpoint. `trainer_state.json` is the last file that is written."""
    checkpoints = [path.parent for path in directory.glob("checkpoint-*/trainer_state.json")]
    if not checkpoints:
        return None
    return str(max(checkpoints, key=lambda path: int(path.name.removeprefix("checkpoint-"))))


def _supports_bfloat16() -> bool:
    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported())
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


if __name__ == "__main__":
    run_child_main(run_trainer)
