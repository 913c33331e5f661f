"""FAISS search, against brute force."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from finguard.retrieval import faiss_index
from finguard.retrieval.faiss_index import FaissIndex, VectorSegment
from finguard.retrieval.vector_index import compute_max_cosine
from tests.retrieval.vectors import SEEDS, generate_unit_vectors


@given(SEEDS, st.lists(st.tuples(st.integers(0, 3), st.booleans()), max_size=12), st.integers(1, 20))
def test_search_nearest_exact_segments_matches_brute_force(seed, documents, k):
    vector_counts, allowed_mask = map(np.array, zip((1, False), *documents, strict=True))
    [query], vectors = np.split(generate_unit_vectors(seed, vector_counts.sum() + 1), [1])
    document_cosines = np.split(vectors @ query, np.cumsum(vector_counts)[:-1])
    max_cosines = {index: cosines.max() for index, cosines in enumerate(document_cosines) if len(cosines)}
    expected = sorted(max_cosines, key=max_cosines.get, reverse=True)

    first_counts, second_counts = np.split(vector_counts, [seed % len(vector_counts) + 1])
    first_vectors, second_vectors = np.split(vectors, [first_counts.sum()])
    index = FaissIndex(
        [VectorSegment.build(first_vectors, first_counts), VectorSegment.build(second_vectors, second_counts)]
    )
    assert index.search_nearest(query, k, None).tolist() == expected[:k]
    allowed_indices = [document_index for document_index in expected if allowed_mask[document_index]]
    assert index.search_nearest(query, k, allowed_mask).tolist() == allowed_indices[:k]
    assert compute_max_cosine(index, query, np.array(expected)) == pytest.approx(
        sorted(max_cosines.values(), reverse=True), abs=1e-5
    )


def test_search_nearest_unstructured_vectors_uses_longer_shortlist(monkeypatch):
    monkeypatch.setattr(faiss_index, "MAX_EXACT_VECTORS", 1000)
    queries, vectors = np.split(generate_unit_vectors(0, 20_030, 64), [30])
    index = FaissIndex([VectorSegment.build(half, np.ones(len(half))) for half in np.split(vectors, 2)])

    def compute_recall(*shortlist_sizes):
        monkeypatch.setattr(faiss_index, "_SHORTLIST_SIZES", shortlist_sizes)
        return np.mean(
            [
                np.isin(np.argsort(-vectors @ query)[:10], index.search_nearest(query, 30, None))
                for query in queries
            ]
        )

    assert compute_recall(120) < 0.9
    assert compute_recall(120, 2000) > 0.97
