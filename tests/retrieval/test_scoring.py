"""Top-k selection, fusion and MMR."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from finguard.retrieval.scoring import apply_mmr, fuse_scores, select_top_k
from tests.retrieval.vectors import SEEDS, generate_unit_vectors


def test_select_top_k_skips_zero_scores_and_masked_documents():
    scores = np.array([0.9, 0, 0.2, 0.5], np.float32)
    assert set(select_top_k(scores, 10, None)) == {0, 2, 3}
    assert set(select_top_k(scores, 1, np.array([False, True, True, True]))) == {3}


def test_fuse_scores_mixed_kinds_uses_weights_of_each_kind():
    features = {"dense": np.array([0.5, 0.5], np.float32), "words": np.array([0.1, 0.1], np.float32)}
    weights = {"faq": {"dense": 2, "words": 10}, "passage": {"dense": 4, "bias": 1}}
    assert fuse_scores(features, np.array(["faq", "passage"]), weights) == pytest.approx([2, 3])


def test_apply_mmr_demotes_duplicate_but_not_related_document():
    similarities = np.array([[1, 1, 0.8], [1, 1, 0.8], [0.8, 0.8, 1]], np.float32)
    scores = apply_mmr(np.array([9, 8, 7], np.float32), similarities, 0.9, 6)
    assert scores == pytest.approx([9, 2, 7], abs=1e-4)


@given(SEEDS, st.integers(1, 10), st.floats(0, 0.9), st.floats(0, 5))
def test_apply_mmr_random_vectors_matches_greedy_selection(seed, count, threshold, penalty):
    vectors = generate_unit_vectors(seed, count)
    scores = 5 * vectors[:, 0]
    similarities = vectors @ vectors.T
    selected_scores = {}
    while len(selected_scores) < count:
        marginal_scores = {}
        for index in sorted(set(range(count)) - selected_scores.keys()):
            max_similarity = max([threshold, *similarities[index, list(selected_scores)]])
            marginal_scores[index] = scores[index] - penalty * (max_similarity - threshold) / (1 - threshold)
        best_index = max(marginal_scores, key=marginal_scores.get)
        selected_scores[best_index] = marginal_scores[best_index]
    expected = [selected_scores[index] for index in range(count)]
    assert apply_mmr(scores, similarities, threshold, penalty) == pytest.approx(expected, abs=1e-4)
