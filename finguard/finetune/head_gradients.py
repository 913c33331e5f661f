"""The gradient of a classification head's loss, derived by hand so that training needs no torch.

The loss is the mean over rows of two terms:

- The cross-entropy of the logits. This is InfoNCE against categories rather than against other rows,
  so a row with the same label is never a negative.
- The path term, a hinge that requires a row to be more similar to its category than to that
  category's parent, by `PATH_MARGIN`.
"""

import numpy as np
from scipy.special import softmax

from finguard.common.arrays import Float32Array
from finguard.models.classification_head import (
    OFFSET_SCALE,
    PROJECTION_SCALE,
    BlockActivations,
    ClassificationHead,
    HeadActivations,
    HeadParameters,
    Linear,
    ResidualBlock,
    UnitVectors,
    compute_sigmoid,
)

PATH_MARGIN = 0.01


def compute_path_gains(
    activations: HeadActivations, targets: Float32Array, parent_embeddings: Float32Array
) -> Float32Array:
    """Return each row's cosine to its most probable category, minus that to the category's parent."""
    labels = targets.argmax(1)
    parent_cosines = np.einsum("nd,nd->n", activations.projected.vectors, parent_embeddings[labels])
    gains: Float32Array = activations.cosines[np.arange(len(labels)), labels] - parent_cosines
    return gains


def compute_gradients(
    head: ClassificationHead,
    activations: HeadActivations,
    targets: Float32Array,
    *,
    parent_embeddings: Float32Array | None = None,
    path_weight: float = 0.0,
) -> HeadParameters:
    """Backpropagate the loss of one batch.

    Args:
        head: The head that produced `activations`.
        activations: The forward pass on the batch.
        targets: One distribution over categories for each row.
        parent_embeddings: The unit vector of each category's parent. Without it there is no path term.
        path_weight: The weight of the path term.
    """
    parameters = head.parameters
    logit_gradient = (softmax(activations.logits, axis=1) - targets) / len(targets)
    cosine_gradient = np.exp(parameters.log_scale) * logit_gradient
    parent_gradient: Float32Array | float = 0.0
    if parent_embeddings is not None:
        labels = targets.argmax(1)
        is_violated = compute_path_gains(activations, targets, parent_embeddings) < PATH_MARGIN
        hinge_slopes = np.where(is_violated, path_weight / len(targets), 0).astype(targets.dtype)
        cosine_gradient[np.arange(len(labels)), labels] -= hinge_slopes
        parent_gradient = hinge_slopes[:, None] * parent_embeddings[labels]

    prototype_gradient = _backpropagate_normalization(
        head.prototypes, cosine_gradient.T @ activations.projected.vectors
    )
    gradient = _backpropagate_normalization(
        activations.projected, cosine_gradient @ head.prototypes.vectors + parent_gradient
    )
    shift_gradient = PROJECTION_SCALE * gradient
    if parameters.blocks:  # The embeddings are frozen, so only blocks need the gradient of `hidden`.
        gradient += shift_gradient @ parameters.projection.weight
    block_gradients: list[ResidualBlock] = []
    for block, block_activations in zip(parameters.blocks[::-1], activations.blocks[::-1], strict=True):
        block_gradient, gradient = _backpropagate_block(block, block_activations, gradient)
        block_gradients.insert(0, block_gradient)
    return HeadParameters(
        blocks=tuple(block_gradients),
        projection=_compute_linear_gradient(activations.hidden, shift_gradient),
        category_offsets=OFFSET_SCALE * prototype_gradient,
        log_scale=np.array([np.sum(logit_gradient * activations.logits)]),
    )


def _backpropagate_block(
    block: ResidualBlock, activations: BlockActivations, output_gradient: Float32Array
) -> tuple[ResidualBlock, Float32Array]:
    """Return the gradients of the block's parameters and of its input."""
    residual = activations.residual
    excitation = activations.excitation
    normalized = activations.normalized
    masked_gradient = output_gradient * activations.depth_mask
    direct_gradient = masked_gradient * block.layer_scale * excitation

    excite_gradient = direct_gradient * residual * (1 - excitation)
    squeeze_silu, squeeze_slope = _compute_silu_and_slope(activations.squeezed)
    squeeze_gradient = (excite_gradient @ block.excite.weight) * squeeze_slope
    down_gradient = direct_gradient + squeeze_gradient @ block.squeeze.weight

    hidden_gradient = down_gradient @ block.down.weight
    gate_silu, gate_slope = _compute_silu_and_slope(activations.gate)
    up_gradient = np.hstack([hidden_gradient * activations.value * gate_slope, hidden_gradient * gate_silu])

    norm_output_gradient = up_gradient @ block.up.weight
    normalized_gradient = norm_output_gradient * block.norm_gain
    radial_gradient = normalized * (normalized_gradient * normalized).mean(1, keepdims=True)
    input_gradient = output_gradient + activations.inverse_rms * (normalized_gradient - radial_gradient)
    parameter_gradients = ResidualBlock(
        norm_gain=(norm_output_gradient * normalized).sum(0),
        layer_scale=(masked_gradient * residual * excitation).sum(0),
        up=_compute_linear_gradient(block.norm_gain * normalized, up_gradient),
        down=_compute_linear_gradient(activations.hidden, down_gradient),
        squeeze=_compute_linear_gradient(residual, squeeze_gradient),
        excite=_compute_linear_gradient(squeeze_silu, excite_gradient),
    )
    return parameter_gradients, input_gradient


def _backpropagate_normalization(output: UnitVectors, output_gradient: Float32Array) -> Float32Array:
    radial_lengths = np.einsum("nd,nd->n", output_gradient, output.vectors)[:, None]
    input_gradient: Float32Array = (output_gradient - radial_lengths * output.vectors) / output.norms
    return input_gradient


def _compute_linear_gradient(inputs: Float32Array, output_gradient: Float32Array) -> Linear:
    return Linear(output_gradient.T @ inputs, output_gradient.sum(0))


def _compute_silu_and_slope(values: Float32Array) -> tuple[Float32Array, Float32Array]:
    sigmoid = compute_sigmoid(values)
    silu = values * sigmoid
    return silu, sigmoid + silu * (1 - sigmoid)
