"""Dense search in FAISS: exact in small segments, and on RaBitQ codes with rescoring in large ones."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from finguard.common.arrays import (
    BoolArray,
    Float32Array,
    IndexArray,
    NamedArrays,
    compute_offsets,
    gather_group_indices,
    group_by_segment,
)
from finguard.retrieval.vector_index import VectorIndex, compute_max_cosine

MAX_EXACT_VECTORS = 20_000  # Per segment.
# Among a million real vectors, the first shortlist nearly always contains the ten nearest. The second is
# for vectors with little structure. Tuned on the passages of benchmarks/scale.py, with development questions.
_SHORTLIST_SIZES = (700, 10_000)
_RECALL_CHECK_DEPTH = 30
_MAX_TAIL_HITS = 2
_SEGMENT_OVERSAMPLING = 1.2
_MAX_TRAINING_VECTORS = 5000  # RaBitQ training only computes the centroid.


class VectorSegment:
    """The vectors of one view of one segment.

    A large segment is scanned as RaBitQ codes, with one bit per dimension. Unlike a graph or an
    inverted file, a scan loses no recall under a filter.

    Attributes:
        vectors: The vectors, in document order.
        vector_counts: The number of consecutive vectors that each document has.
        vector_offsets: The index of each document's first vector, followed by the number of vectors.
    """

    def __init__(
        self, vectors: NDArray[np.floating], vector_counts: NDArray[np.int32], codes: NDArray[np.uint8] | None
    ) -> None:
        self.vectors = vectors
        self.vector_counts = vector_counts
        self.vector_offsets = compute_offsets(vector_counts)
        self._codes = codes
        self._document_indices = np.repeat(np.arange(len(vector_counts)), vector_counts)

    @classmethod
    def build(cls, vectors: NDArray[np.floating], vector_counts: Sequence[int] | IndexArray) -> VectorSegment:
        """Create a segment, and quantize it if it has more than `MAX_EXACT_VECTORS` vectors."""
        codes = _quantize_vectors(vectors) if len(vectors) > MAX_EXACT_VECTORS else None
        return cls(vectors, np.array(vector_counts, np.int32), codes)

    @classmethod
    def merge(cls, selections: Sequence[tuple[VectorSegment, BoolArray]]) -> VectorSegment:
        """Concatenate the documents that each mask selects from its segment."""
        return cls.build(
            np.concatenate(
                [segment.vectors[mask[segment._document_indices]] for segment, mask in selections]
            ),
            np.concatenate([segment.vector_counts[mask] for segment, mask in selections]),
        )

    @classmethod
    def from_arrays(cls, arrays: NamedArrays) -> VectorSegment:
        """Restore a segment from the output of `to_arrays`, without copying."""
        return cls(arrays["vectors"], arrays["vector_counts"], arrays.get("codes"))

    def to_arrays(self) -> NamedArrays:
        """Return the arrays to save."""
        arrays: NamedArrays = {"vectors": self.vectors, "vector_counts": self.vector_counts}
        return arrays if self._codes is None else arrays | {"codes": self._codes}

    @property
    def is_exact(self) -> bool:
        """Whether `scan_vectors` returns exact cosines rather than estimates."""
        return self._codes is None

    def scan_vectors(
        self, query: Float32Array, count: int, allowed_mask: BoolArray | None
    ) -> tuple[IndexArray, Float32Array]:
        """Return the document index and the cosine of each of the `count` nearest vectors."""
        count = min(count, len(self.vectors))
        parameters = None
        if allowed_mask is not None:
            vector_mask = allowed_mask[self._document_indices]
            count = min(count, int(np.count_nonzero(vector_mask)))
            bitmap = np.packbits(vector_mask, bitorder="little")
            # FAISS's type stubs lack these Python signatures.
            parameters = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bitmap))  # type: ignore[call-arg, arg-type]
        if not count:
            return np.zeros(0, np.int64), np.zeros(0, np.float32)
        [scores], [vector_indices] = self._faiss_index.search(query[None], count, params=parameters)
        cosines = scores if self.is_exact else 1 - scores / 2  # RaBitQ returns squared L2 distances.
        hit_mask = vector_indices >= 0
        return self._document_indices[vector_indices[hit_mask]], cosines[hit_mask]

    @cached_property
    def _faiss_index(self) -> Any:
        if self._codes is not None:
            return faiss.deserialize_index(self._codes)
        index = faiss.IndexFlatIP(self.vectors.shape[1])
        index.add(self.vectors.astype(np.float32, copy=False))
        return index


class FaissIndex:
    """A `VectorIndex` over the segments of one view."""

    def __init__(self, segments: Sequence[VectorSegment]) -> None:
        self._segments = segments
        self._segment_offsets = compute_offsets(
            np.array([len(segment.vector_counts) for segment in segments])
        )
        self._max_vector_count = max(int(segment.vector_counts.max(initial=0)) for segment in segments)

    @classmethod
    def create_view_indexes(cls, segments: Sequence[Mapping[str, VectorSegment]]) -> dict[str, VectorIndex]:
        """Return an index for each view that has at least one vector."""
        indexes = {view: cls([segment[view] for segment in segments]) for view in segments[0]}
        return {view: index for view, index in indexes.items() if index._max_vector_count}

    def search_nearest(self, query: Float32Array, k: int, allowed_mask: BoolArray | None) -> IndexArray:
        """Return the indices of the `k` nearest documents in `allowed_mask`, nearest first."""
        if all(segment.is_exact for segment in self._segments):
            count = k * self._max_vector_count
            return self._scan_segments(query, count, count, allowed_mask)[:k]
        min_size = max(_SHORTLIST_SIZES[0], k * max(4, self._max_vector_count))
        for size in (max(size, min_size) for size in _SHORTLIST_SIZES):
            shortlist = self._scan_segments(query, size, min_size, allowed_mask)
            order = np.argsort(-compute_max_cosine(self, query, shortlist), kind="stable")
            # If several of the nearest come from the shortlist's second half, more lie beyond its end.
            tail_hit_count = np.count_nonzero(order[:_RECALL_CHECK_DEPTH] > len(shortlist) / 2)
            is_exhausted = len(shortlist) * self._max_vector_count < size
            if tail_hit_count <= _MAX_TAIL_HITS or is_exhausted:
                break
        return shortlist[order[:k]]

    def get_vectors(self, document_indices: IndexArray) -> tuple[Float32Array, IndexArray]:
        """Return the documents' vectors and, for each, its document's position in `document_indices`."""
        vectors = []
        vector_positions = []
        for segment_index, positions, local_indices in group_by_segment(
            self._segment_offsets, document_indices
        ):
            segment = self._segments[segment_index]
            vector_indices, _ = gather_group_indices(segment.vector_offsets, local_indices)
            vectors.append(segment.vectors[vector_indices])
            vector_positions.append(np.repeat(positions, segment.vector_counts[local_indices]))
        if not vectors:
            return np.zeros((0, 0), np.float32), np.zeros(0, np.int64)
        return np.concatenate(vectors, dtype=np.float32), np.concatenate(vector_positions)

    def _scan_segments(
        self, query: Float32Array, count: int, min_segment_count: int, allowed_mask: BoolArray | None
    ) -> IndexArray:
        """Return the distinct documents of the `count` nearest vectors, nearest first.

        FAISS is slow for a large `count`, so above `min_segment_count` each segment contributes only
        slightly more than its proportion.
        """
        segment_indices = []
        segment_cosines = []
        for segment, (start, end) in zip(self._segments, pairwise(self._segment_offsets), strict=True):
            quota = int(_SEGMENT_OVERSAMPLING * count * (end - start) / self._segment_offsets[-1])
            segment_mask = None if allowed_mask is None else allowed_mask[start:end]
            local_indices, cosines = segment.scan_vectors(query, max(min_segment_count, quota), segment_mask)
            segment_indices.append(local_indices + start)
            segment_cosines.append(cosines)
        order = np.argsort(-np.concatenate(segment_cosines), kind="stable")[:count]
        document_indices: IndexArray = np.concatenate(segment_indices)[order]
        if self._max_vector_count > 1:
            _, first_positions = np.unique(document_indices, return_index=True)
            return document_indices[np.sort(first_positions)]
        return document_indices


def _quantize_vectors(vectors: NDArray[np.floating]) -> NDArray[np.uint8]:
    """Return a serialized RaBitQ index. Vectors are converted to float32 in batches, to bound memory."""
    index: Any = faiss.index_factory(vectors.shape[1], "RaBitQfs")
    index.train(vectors[:: len(vectors) // _MAX_TRAINING_VECTORS + 1].astype(np.float32))
    for start in range(0, len(vectors), MAX_EXACT_VECTORS):
        index.add(vectors[start : start + MAX_EXACT_VECTORS].astype(np.float32))
    return faiss.serialize_index(index)
