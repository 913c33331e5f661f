"""The training loop of the small models that run on frozen embeddings."""

import math
from collections.abc import Callable
from copy import deepcopy
from typing import cast

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

_BATCH_SIZE = 256
_EARLY_STOPPING_PATIENCE = 4  # Epochs.
_MIN_STEPS = 150
_WEIGHT_DECAY = 0.05
_MAX_GRADIENT_NORM = 1.0
_EMA_WINDOW_FRACTION = 0.1  # The moving average spans about this fraction of all steps.


def train_with_early_stopping[Model: nn.Module](
    model: Model,
    row_indices: Tensor,
    compute_loss: Callable[[Model, Tensor], Tensor],
    compute_validation_loss: Callable[[Model], Tensor],
    epochs: int,
    learning_rate: float,
) -> Model:
    """Train with AdamW, a cosine schedule and gradient clipping.

    Returns:
        The exponential moving average (EMA) of the weights at the epoch with the lowest validation loss.
    """
    steps_per_epoch = math.ceil(len(row_indices) / _BATCH_SIZE)
    epochs = max(epochs, _MIN_STEPS // steps_per_epoch)
    step_count = epochs * steps_per_epoch
    optimizer = torch.optim.AdamW(model.parameters(), learning_rate, weight_decay=_WEIGHT_DECAY, fused=True)
    scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, step_count)
    ema_decay = 1 - 1 / (_EMA_WINDOW_FRACTION * step_count)
    ema = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(ema_decay))  # type: ignore[no-untyped-call]
    ema.update_parameters(
        model
    )  # The first update only copies, so the average starts at the initial weights.
    ema_model = cast("Model", ema.module.eval().requires_grad_(requires_grad=False))

    best_model = deepcopy(ema_model)
    best_loss = compute_validation_loss(ema_model)
    epochs_without_improvement = 0
    for _ in range(epochs):
        for batch in torch.split(row_indices[torch.randperm(len(row_indices))], _BATCH_SIZE):
            optimizer.zero_grad()
            torch.autograd.backward(compute_loss(model, batch))
            nn.utils.clip_grad_norm_(model.parameters(), _MAX_GRADIENT_NORM)
            optimizer.step()
            scheduler.step()
            ema.update_parameters(model)
        epochs_without_improvement += 1
        if (validation_loss := compute_validation_loss(ema_model)) < best_loss:
            best_model = deepcopy(ema_model)
            best_loss = validation_loss
            epochs_without_improvement = 0
        elif epochs_without_improvement >= _EARLY_STOPPING_PATIENCE:
            break
    return best_model
