"""Train classification heads on frozen embeddings, with NumPy and in this process."""

import math
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax

from finguard.common.arrays import Float32Array
from finguard.finetune.head_gradients import compute_gradients, compute_path_gains
from finguard.finetune.optimizer import AdamW
from finguard.models.classification_head import ClassificationHead, HeadParameters, Linear, ResidualBlock

_BATCH_SIZE = 256
_MIN_STEP_COUNT = 150
_EARLY_STOPPING_PATIENCE_EPOCHS = 4
_VALIDATION_FRACTION = 0.05
_LABEL_SMOOTHING = 0.1
_MAX_BLOCK_DROP_RATE = 0.1  # That of the last block. Earlier blocks are dropped less often.
_SQUEEZE_RATIO = 8
_INITIAL_LAYER_SCALE = 0.1
_INITIAL_INVERSE_TEMPERATURE = 20

# Activations and archives hold these keys, so they never change.
_FIELDS_BY_STORED_KEY = {
    "blocks": "blocks",
    "path_weight": "path_weight",
    "epochs": "epochs",
    "learning_rate": "learning_rate",
    "noise": "noise_std",
    "masking": "dropout_rate",
    "seed": "seed",
}


@dataclass(frozen=True, kw_only=True)
class HeadConfig:
    """The hyperparameters of a head. The defaults give the plain head, with no blocks and no path term."""

    blocks: int = 0
    path_weight: float = 0.0
    epochs: int = 12
    learning_rate: float = 4e-3
    noise_std: float = 0.01
    dropout_rate: float = 0.1
    seed: int = 0

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """Read the parameters of an activation. A missing key takes its default."""
        return cls(**{field: stored[key] for key, field in _FIELDS_BY_STORED_KEY.items() if key in stored})

    def to_dict(self) -> dict[str, Any]:
        """Return the stored form, which activations and cache keys hold."""
        return {key: getattr(self, field) for key, field in _FIELDS_BY_STORED_KEY.items()}


@dataclass(frozen=True)
class TrainedHead:
    """A head, with its validation `accuracy`, `final_similarity` and, given parents, `monotonicity`."""

    head: ClassificationHead
    metrics: dict[str, float]


def train_head(
    embeddings: Float32Array,
    targets: Float32Array,
    category_embeddings: Float32Array,
    config: HeadConfig,
    *,
    parent_embeddings: Float32Array | None = None,
) -> TrainedHead:
    """Train a head, and return its weight average at the epoch with the lowest validation loss.

    The result is determined by the arguments, including `config.seed`.

    Args:
        embeddings: One unit vector for each item.
        targets: Each item's distribution over categories. An item whose row is all zero is left out.
        category_embeddings: The unit vector of each category's name.
        config: The hyperparameters.
        parent_embeddings: The unit vector of each category's parent, which the path term needs.
    """
    rng = np.random.default_rng(config.seed % 2**64)  # NumPy refuses a negative seed.
    indices = rng.permutation(np.flatnonzero(targets.any(1)))
    validation_count = max(1, int(_VALIDATION_FRACTION * len(indices)))
    validation_indices, train_indices = np.split(indices, [validation_count])
    validation = _ValidationSet(embeddings[validation_indices], targets[validation_indices])

    batch_starts = range(0, len(train_indices), _BATCH_SIZE)
    epoch_count = max(config.epochs, _MIN_STEP_COUNT // len(batch_starts))
    parameters = initialize_parameters(*category_embeddings.shape, block_count=config.blocks, rng=rng)
    optimizer = AdamW(
        parameters.to_arrays(), learning_rate=config.learning_rate, step_count=epoch_count * len(batch_starts)
    )

    def copy_averaged_head() -> ClassificationHead:
        arrays = deepcopy(optimizer.averaged_parameters)
        return ClassificationHead(HeadParameters.from_arrays(arrays), category_embeddings)

    best_head = copy_averaged_head()
    best_loss = validation.compute_loss(best_head)
    best_epoch = 0
    for epoch in range(1, epoch_count + 1):
        for batch in np.split(rng.permutation(train_indices), batch_starts[1:]):
            head = ClassificationHead(parameters, category_embeddings)  # A head caches its prototypes.
            activations = head.compute_activations(
                _augment_embeddings(embeddings[batch], config, rng),
                depth_masks=_sample_depth_masks(config.blocks, len(batch), rng),
            )
            gradients = compute_gradients(
                head,
                activations,
                (1 - _LABEL_SMOOTHING) * targets[batch] + _LABEL_SMOOTHING / len(category_embeddings),
                parent_embeddings=parent_embeddings,
                path_weight=config.path_weight,
            )
            optimizer.apply_gradients(gradients.to_arrays())
        head = copy_averaged_head()
        if (loss := validation.compute_loss(head)) < best_loss:
            best_head = head
            best_loss = loss
            best_epoch = epoch
        elif epoch - best_epoch >= _EARLY_STOPPING_PATIENCE_EPOCHS:
            break
    return TrainedHead(best_head, validation.compute_metrics(best_head, parent_embeddings))


def initialize_parameters(
    category_count: int, dimension: int, *, block_count: int, rng: np.random.Generator
) -> HeadParameters:
    """Create parameters with which a head scores by roughly the cosine to each category's name."""

    def create_linear(input_size: int, output_size: int) -> Linear:
        bound = 1 / math.sqrt(input_size)
        weight = rng.uniform(-bound, bound, (output_size, input_size))
        bias = rng.uniform(-bound, bound, output_size)
        return Linear(weight.astype(np.float32), bias.astype(np.float32))

    def create_block() -> ResidualBlock:
        return ResidualBlock(
            norm_gain=np.ones(dimension, np.float32),
            layer_scale=np.full(dimension, _INITIAL_LAYER_SCALE, np.float32),
            up=create_linear(dimension, 2 * dimension),
            down=create_linear(dimension, dimension),
            squeeze=create_linear(dimension, dimension // _SQUEEZE_RATIO),
            excite=create_linear(dimension // _SQUEEZE_RATIO, dimension),
        )

    return HeadParameters(
        blocks=tuple(create_block() for _ in range(block_count)),
        projection=Linear(np.zeros((dimension, dimension), np.float32), np.zeros(dimension, np.float32)),
        category_offsets=np.zeros((category_count, dimension), np.float32),
        log_scale=np.array([math.log(_INITIAL_INVERSE_TEMPERATURE)], np.float32),
    )


@dataclass(frozen=True)
class _ValidationSet:
    embeddings: Float32Array
    targets: Float32Array

    def compute_loss(self, head: ClassificationHead) -> float:
        logits = head.compute_activations(self.embeddings).logits
        return float(-(self.targets * log_softmax(logits, axis=1)).sum(1).mean())

    def compute_metrics(
        self, head: ClassificationHead, parent_embeddings: Float32Array | None
    ) -> dict[str, float]:
        activations = head.compute_activations(self.embeddings)
        rows = np.arange(len(self.targets))
        metrics = {
            "accuracy": float(self.targets[rows, activations.logits.argmax(1)].mean()),
            "final_similarity": float(activations.cosines[rows, self.targets.argmax(1)].mean()),
        }
        if parent_embeddings is not None:
            gains = compute_path_gains(activations, self.targets, parent_embeddings)
            metrics["monotonicity"] = float((gains > 0).mean())
        return metrics


def _augment_embeddings(
    embeddings: Float32Array, config: HeadConfig, rng: np.random.Generator
) -> Float32Array:
    noise = config.noise_std * rng.standard_normal(embeddings.shape, np.float32)
    return embeddings * _sample_dropout_mask(embeddings.shape, config.dropout_rate, rng) + noise


def _sample_depth_masks(block_count: int, row_count: int, rng: np.random.Generator) -> Float32Array:
    drop_rates = [_MAX_BLOCK_DROP_RATE * (index + 1) / block_count for index in range(block_count)]
    return np.array([_sample_dropout_mask((row_count, 1), rate, rng) for rate in drop_rates], np.float32)


def _sample_dropout_mask(shape: tuple[int, ...], drop_rate: float, rng: np.random.Generator) -> Float32Array:
    """Sample a mask that is 0 with probability `drop_rate`, scaled so that its expected value is 1."""
    mask = (rng.random(shape, np.float32) >= drop_rate).astype(np.float32)
    return mask / (1 - drop_rate) if drop_rate < 1 else mask
