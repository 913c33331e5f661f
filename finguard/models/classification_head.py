"""The forward pass of a head that scores categories from a frozen embedding.

`finguard.finetune.heads` trains it. Each forward pass returns the activations that backpropagation needs.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from finguard.common.arrays import Float32Array, NamedArrays, add_key_prefix, group_by_key_prefix

# Computes `inputs @ weight.T`.
type MatrixProduct = Callable[[Float32Array, Float32Array], Float32Array]

PROJECTION_SCALE = 0.25
OFFSET_SCALE = 10
_RMS_EPSILON = 1e-6


def multiply_batch(inputs: Float32Array, weight: Float32Array) -> Float32Array:
    """Compute `inputs @ weight.T` with BLAS, whose rounding of a row depends on the batch."""
    product: Float32Array = inputs @ weight.T
    return product


def multiply_rows(inputs: Float32Array, weight: Float32Array) -> Float32Array:
    """Compute `inputs @ weight.T` so that each row's result is independent of the other rows."""
    product: Float32Array = np.einsum("ni,oi->no", inputs, weight)
    return product


def compute_sigmoid(values: Float32Array) -> Float32Array:
    """Compute the logistic function through `tanh`, which is vectorized and cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * values)


@dataclass(frozen=True)
class UnitVectors:
    """L2-normalized rows, and a column of their original norms."""

    vectors: Float32Array
    norms: Float32Array

    @classmethod
    def normalize(cls, rows: Float32Array) -> Self:
        """Scale each of `rows` to unit length."""
        norms = np.sqrt(np.einsum("nd,nd->n", rows, rows))[:, None]
        return cls(rows / norms, norms)


@dataclass(frozen=True)
class Linear:
    """An affine layer. `weight` is outputs x inputs."""

    weight: Float32Array
    bias: Float32Array

    def apply(self, inputs: Float32Array, multiply: MatrixProduct) -> Float32Array:
        """Return the layer's output for each row of `inputs`."""
        return multiply(inputs, self.weight) + self.bias

    def to_arrays(self, name: str) -> NamedArrays:
        """Return the arrays, with keys that start with `name`."""
        return {f"{name}_weight": self.weight, f"{name}_bias": self.bias}

    @classmethod
    def from_arrays(cls, arrays: NamedArrays, name: str) -> Self:
        """Invert `to_arrays`."""
        return cls(arrays[f"{name}_weight"], arrays[f"{name}_bias"])


@dataclass(frozen=True, kw_only=True)
class BlockActivations:
    """The intermediate values of one `ResidualBlock`."""

    inverse_rms: Float32Array
    normalized: Float32Array
    gate: Float32Array
    value: Float32Array
    hidden: Float32Array
    residual: Float32Array
    squeezed: Float32Array
    excitation: Float32Array
    depth_mask: Float32Array | float
    output: Float32Array


@dataclass(frozen=True, kw_only=True)
class ResidualBlock:
    """Pre-norm residual SwiGLU, with squeeze-and-excitation, layer scale and stochastic depth."""

    norm_gain: Float32Array
    layer_scale: Float32Array
    up: Linear
    down: Linear
    squeeze: Linear
    excite: Linear

    def apply(
        self, inputs: Float32Array, depth_mask: Float32Array | float, multiply: MatrixProduct
    ) -> BlockActivations:
        """Run the block. `depth_mask` scales each row's residual, and is 1 at inference."""
        inverse_rms = 1 / np.sqrt(np.square(inputs).mean(1, keepdims=True) + _RMS_EPSILON)
        normalized = inputs * inverse_rms
        gate, value = np.hsplit(self.up.apply(self.norm_gain * normalized, multiply), 2)
        hidden = gate * compute_sigmoid(gate) * value
        residual = self.down.apply(hidden, multiply)
        squeezed = self.squeeze.apply(residual, multiply)
        excitation = compute_sigmoid(self.excite.apply(squeezed * compute_sigmoid(squeezed), multiply))
        return BlockActivations(
            inverse_rms=inverse_rms,
            normalized=normalized,
            gate=gate,
            value=value,
            hidden=hidden,
            residual=residual,
            squeezed=squeezed,
            excitation=excitation,
            depth_mask=depth_mask,
            output=inputs + depth_mask * self.layer_scale * residual * excitation,
        )

    def to_arrays(self) -> NamedArrays:
        """Return the arrays, without copying them."""
        return {
            "norm_gain": self.norm_gain,
            "layer_scale": self.layer_scale,
            **self.up.to_arrays("up"),
            **self.down.to_arrays("down"),
            **self.squeeze.to_arrays("squeeze"),
            **self.excite.to_arrays("excite"),
        }

    @classmethod
    def from_arrays(cls, arrays: NamedArrays) -> Self:
        """Invert `to_arrays`."""
        return cls(
            norm_gain=arrays["norm_gain"],
            layer_scale=arrays["layer_scale"],
            up=Linear.from_arrays(arrays, "up"),
            down=Linear.from_arrays(arrays, "down"),
            squeeze=Linear.from_arrays(arrays, "squeeze"),
            excite=Linear.from_arrays(arrays, "excite"),
        )


@dataclass(frozen=True, kw_only=True)
class HeadParameters:
    """The trainable arrays of a head, or their gradients. `log_scale` is the log inverse temperature."""

    blocks: tuple[ResidualBlock, ...]
    projection: Linear
    category_offsets: Float32Array
    log_scale: Float32Array

    def to_arrays(self) -> NamedArrays:
        """Return the arrays, without copying them."""
        arrays = self.projection.to_arrays("projection")
        for index, block in enumerate(self.blocks):
            arrays |= add_key_prefix(f"block.{index}", block.to_arrays())
        return arrays | {"category_offsets": self.category_offsets, "log_scale": self.log_scale}

    @classmethod
    def from_arrays(cls, arrays: NamedArrays) -> Self:
        """Invert `to_arrays`."""
        blocks = group_by_key_prefix("block", arrays)
        return cls(
            blocks=tuple(ResidualBlock.from_arrays(blocks[str(index)]) for index in range(len(blocks))),
            projection=Linear.from_arrays(arrays, "projection"),
            category_offsets=arrays["category_offsets"],
            log_scale=arrays["log_scale"],
        )


@dataclass(frozen=True, kw_only=True)
class HeadActivations:
    """The intermediate values of a head. `cosines` and `logits` are rows x categories."""

    blocks: list[BlockActivations]
    hidden: Float32Array
    projected: UnitVectors
    cosines: Float32Array
    logits: Float32Array


@dataclass(frozen=True)
class ClassificationHead:
    """Scores a projected embedding by its cosine to each category's prototype.

    A prototype starts as the embedding of the category's name, so a category with few items still scores.
    """

    parameters: HeadParameters
    category_embeddings: Float32Array

    @cached_property
    def prototypes(self) -> UnitVectors:
        """The unit vector of each category."""
        offsets = OFFSET_SCALE * self.parameters.category_offsets
        return UnitVectors.normalize(_scale_to_unit_rms(self.category_embeddings) + offsets)

    def compute_logits(self, embeddings: Float32Array) -> Float32Array:
        """Return one logit per row and category. A row's logits do not depend on the other rows."""
        return self.compute_activations(embeddings, multiply=multiply_rows).logits

    def compute_activations(
        self,
        embeddings: Float32Array,
        *,
        depth_masks: Float32Array | None = None,
        multiply: MatrixProduct = multiply_batch,
    ) -> HeadActivations:
        """Run the head. `depth_masks` is blocks x rows x 1 during training."""
        hidden = _scale_to_unit_rms(embeddings)
        blocks = []
        for index, block in enumerate(self.parameters.blocks):
            blocks.append(block.apply(hidden, 1.0 if depth_masks is None else depth_masks[index], multiply))
            hidden = blocks[-1].output
        shift = self.parameters.projection.apply(hidden, multiply)
        projected = UnitVectors.normalize(hidden + PROJECTION_SCALE * shift)
        cosines = multiply(projected.vectors, self.prototypes.vectors)
        logits = np.exp(self.parameters.log_scale) * cosines
        return HeadActivations(
            blocks=blocks, hidden=hidden, projected=projected, cosines=cosines, logits=logits
        )

    def to_arrays(self) -> NamedArrays:
        """Return the arrays, without copying them."""
        return self.parameters.to_arrays() | {"category_embeddings": self.category_embeddings}

    @classmethod
    def from_arrays(cls, arrays: NamedArrays) -> Self:
        """Invert `to_arrays`."""
        return cls(HeadParameters.from_arrays(arrays), arrays["category_embeddings"])


def _scale_to_unit_rms(unit_vectors: Float32Array) -> Float32Array:
    return unit_vectors * math.sqrt(unit_vectors.shape[1])
