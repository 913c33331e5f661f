"""A searchable snapshot of a collection."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

import numpy as np

from finguard.common.arrays import BoolArray, Float32Array, IndexArray, compute_offsets
from finguard.retrieval.faiss_index import FaissIndex
from finguard.retrieval.segments import EmbedFunction, Segment
from finguard.retrieval.vector_index import VectorIndex, compute_max_cosine

_UNRELATED_TEXTS = (
    "How long should rice be boiled?",
    "Why did the train stop at the border?",
    "Which planet has the most moons?",
    "My laptop will not start.",
    "Where can I renew my lease?",
    "Who wrote this poem?",
)


def estimate_baseline_similarity(embed: EmbedFunction, prompt: str) -> float:
    """Return the mean cosine similarity of unrelated texts, which differs between encoders."""
    vectors = embed([prompt + text for text in _UNRELATED_TEXTS]).astype(np.float32)
    return float(np.mean([first @ second for first, second in combinations(vectors, 2)]))


class Index:
    """An immutable snapshot, so a search never sees a partial change. Document indices span segments.

    Attributes:
        segments: One or more segments, in document order.
        baseline_similarity: The result of `estimate_baseline_similarity` for the encoder.
        vector_indexes: The index of each view that has vectors. By default, FAISS over the segments.
        kinds: The kind of each document.
        field_names: The fields that can be filtered on.
        feature_names: The names of the views and of the BM25 features.
    """

    def __init__(
        self,
        segments: Sequence[Segment],
        baseline_similarity: float,
        vector_indexes: Mapping[str, VectorIndex] | None = None,
    ) -> None:
        if vector_indexes is None:
            vector_indexes = FaissIndex.create_view_indexes([segment.dense for segment in segments])
        self.segments = segments
        self.baseline_similarity = baseline_similarity
        self.vector_indexes = vector_indexes
        self.kinds = np.concatenate([segment.kinds for segment in segments])
        self.field_names = {name for segment in segments for name in segment.field_names}
        self.feature_names = {*segments[0].view_names, *segments[0].lexical}
        self._segment_offsets = compute_offsets(np.array([len(segment) for segment in segments]))

    def __len__(self) -> int:
        return len(self.kinds)

    def get_payload(self, document_index: int) -> str:
        """Return the payload of a document."""
        segment_index = int(self._segment_offsets.searchsorted(document_index, "right")) - 1
        return self.segments[segment_index].get_payload(document_index - self._segment_offsets[segment_index])

    def match_field(self, name: str, values: Iterable[str]) -> BoolArray:
        """Return the mask of the documents whose field `name` has any of `values`."""
        values = list(values)
        return np.concatenate([segment.match_field(name, values) for segment in self.segments])

    def search_nearest(
        self, vectors: Mapping[str, Float32Array], k: int, allowed_mask: BoolArray | None
    ) -> IndexArray:
        """Return the `k` nearest documents of each view's query vector, concatenated."""
        neighbors = [
            self.vector_indexes[view].search_nearest(vector, k, allowed_mask)
            for view, vector in vectors.items()
        ]
        return np.concatenate([np.zeros(0, np.int64), *neighbors])

    def compute_similarities(
        self, vectors: Mapping[str, Float32Array], document_indices: IndexArray
    ) -> dict[str, Float32Array]:
        """Return the documents' rescaled cosines with each view's query vector; 0 if they lack the view."""
        similarities = {}
        for view, vector in vectors.items():
            cosines = compute_max_cosine(self.vector_indexes[view], vector, document_indices)
            similarities[view] = np.nan_to_num(self.rescale_similarity(cosines))
        return similarities

    def compute_similarity_matrix(self, document_indices: IndexArray) -> Float32Array:
        """Return the documents' pairwise rescaled cosines, from their first vectors in the first view."""
        vectors, positions = next(iter(self.vector_indexes.values())).get_vectors(document_indices)
        present_positions, first_indices = np.unique(positions, return_index=True)
        first_vectors = np.zeros((len(document_indices), vectors.shape[1]), np.float32)
        first_vectors[present_positions] = vectors[first_indices]
        return self.rescale_similarity(np.einsum("ad,bd->ab", first_vectors, first_vectors))

    def rescale_similarity(self, cosines: Float32Array) -> Float32Array:
        """Rescale cosines so that, with any encoder, unrelated texts get about 0 and identical ones 1."""
        return (cosines - np.float32(self.baseline_similarity)) / np.float32(1 - self.baseline_similarity)
