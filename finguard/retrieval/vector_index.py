"""The interface of dense search. A view is one way of embedding a document, such as by its questions."""

from typing import Protocol

import numpy as np

from finguard.common.arrays import BoolArray, Float32Array, IndexArray


class VectorIndex(Protocol):
    """The unit vectors of one view of a collection. A document can have any number, including none."""

    def search_nearest(self, query: Float32Array, k: int, allowed_mask: BoolArray | None) -> IndexArray:
        """Return the indices of the `k` nearest documents in `allowed_mask`, nearest first."""

    def get_vectors(self, document_indices: IndexArray) -> tuple[Float32Array, IndexArray]:
        """Return the documents' vectors and, for each, its document's position in `document_indices`."""


def compute_max_cosine(index: VectorIndex, query: Float32Array, document_indices: IndexArray) -> Float32Array:
    """Return the cosine of `query` with each document's nearest vector, or NaN if it has no vector."""
    vectors, positions = index.get_vectors(document_indices)
    cosines = np.full(len(document_indices), np.nan, np.float32)
    if len(positions):
        # einsum, because BLAS would start threads that busy-wait and slow down the encoder's.
        np.fmax.at(cosines, positions, np.einsum("vd,d->v", vectors, query))
    return cosines
