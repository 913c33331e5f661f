"""Top-k selection, score fusion and maximal marginal relevance (MMR), as functions on arrays."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from finguard.common.arrays import BoolArray, Float32Array, IndexArray

type FeatureScores = Mapping[str, Float32Array]
"""The score of each candidate, by feature name."""

type FusionWeights = Mapping[str, Mapping[str, float]]
"""For each document kind, the weight of each feature and an optional `BIAS`."""

BIAS = "bias"


def select_top_k(scores: Float32Array, k: int, allowed_mask: BoolArray | None) -> IndexArray:
    """Return the indices of the `k` highest positive scores in `allowed_mask`, unsorted."""
    indices = np.flatnonzero(scores > 0 if allowed_mask is None else (scores > 0) & allowed_mask)
    return indices if len(indices) <= k else indices[np.argpartition(-scores[indices], k)[:k]]


def fuse_scores(features: FeatureScores, kinds: NDArray[np.str_], weights: FusionWeights) -> Float32Array:
    """Return each candidate's weighted sum of `features`, with the weights of its kind.

    Scores are fused rather than ranks, so a feature without evidence adds nothing. A query may lack
    a weighted feature, as in an ablation; `RankingConfig.validate_feature_names` rejects unknown names.
    """
    scores = np.zeros(len(kinds), np.float32)
    for kind, kind_weights in weights.items():
        weighted_sum = sum(kind_weights.get(name, 0) * values for name, values in features.items())
        scores = np.where(kinds == kind, weighted_sum + kind_weights.get(BIAS, 0), scores).astype(np.float32)
    return scores


def apply_mmr(
    scores: Float32Array, similarities: Float32Array, duplicate_threshold: float, penalty: float
) -> Float32Array:
    """Return each score minus a penalty for its similarity to a higher-ranked candidate.

    Only similarity above `duplicate_threshold` is penalized, so the top candidate and merely related
    ones keep their scores. An exact duplicate loses the full `penalty`.
    """
    penalties = penalty * np.clip((similarities - duplicate_threshold) / (1 - duplicate_threshold), 0, 1)
    marginal_scores = scores.copy()
    remaining_mask = np.ones(len(scores), bool)
    for _ in range(len(scores)):
        selected_index = np.where(remaining_mask, marginal_scores, -np.inf).argmax()
        remaining_mask[selected_index] = False
        np.minimum(
            marginal_scores, scores - penalties[selected_index], out=marginal_scores, where=remaining_mask
        )
    return marginal_scores
