"""The child process that trains a linear query adapter against frozen document vectors."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from finguard.common.child_process import run_child_main
from finguard.finetune.config import Hyperparameters
from finguard.finetune.trainers.loop import train_with_early_stopping

_INVERSE_TEMPERATURE = 20
_DROPOUT = 0.1
_VALIDATION_FRACTION = 0.1
_MAX_VALIDATION_ROWS = 1000


def fit_adapter(task: Mapping[str, Tensor], hyperparameters: Hyperparameters) -> Tensor:
    """Fit the matrix `W` of the adapter `q + Wq` with InfoNCE. It starts at zero, which changes nothing."""
    vectors = task["vectors"].float()
    anchors = task["anchors"]
    adapter = nn.Linear(vectors.shape[1], vectors.shape[1], bias=False)
    nn.init.zeros_(adapter.weight)

    def compute_loss(model: nn.Linear, batch: Tensor) -> Tensor:
        queries = vectors[anchors[batch]]
        adapted_queries = queries + model(functional.dropout(queries, _DROPOUT, model.training))
        documents = task["positives"][batch]
        if hyperparameters["mined"]:
            documents = torch.cat([documents, task["negatives"][batch]])
        logits = _INVERSE_TEMPERATURE * functional.normalize(adapted_queries, dim=-1) @ vectors[documents].T
        false_negative_mask = task["text_labels"][documents][None] == task["labels"][batch, None]
        false_negative_mask.fill_diagonal_(fill_value=False)
        logits = logits.masked_fill(false_negative_mask, -torch.inf)
        return functional.cross_entropy(logits, torch.arange(len(batch)))

    distinct_anchors = torch.unique(anchors)
    validation_count = max(1, int(_VALIDATION_FRACTION * len(distinct_anchors)))
    validation_anchors = distinct_anchors[torch.randperm(len(distinct_anchors))[:validation_count]]
    validation_mask = torch.isin(anchors, validation_anchors)
    validation_rows = validation_mask.nonzero()[:_MAX_VALIDATION_ROWS, 0]
    return train_with_early_stopping(
        adapter,
        (~validation_mask).nonzero()[:, 0],
        compute_loss,
        lambda model: compute_loss(model, validation_rows),
        hyperparameters["epochs"],
        hyperparameters["learning_rate"],
    ).weight


def run_trainer(run_directory: str, hyperparameters_json: str) -> None:
    """Train on `task.npz` in `run_directory`, and write `adapter.npy` there."""
    hyperparameters: Hyperparameters = json.loads(hyperparameters_json)
    torch.manual_seed(hyperparameters["seed"])
    task = {name: torch.from_numpy(array) for name, array in np.load(Path(run_directory, "task.npz")).items()}
    adapter_matrix = fit_adapter(task, hyperparameters).numpy()
    np.save(Path(run_directory, "adapter.npy"), adapter_matrix, allow_pickle=False)


if __name__ == "__main__":
    run_child_main(run_trainer)
