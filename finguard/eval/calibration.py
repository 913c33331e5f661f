"""Calibration and discrimination of confidences: ECE, AUROC and the accuracy-coverage curve."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

_BIN_COUNT = 10


@dataclass(frozen=True)
class ReliabilityBin:
    """The mean confidence, accuracy and item count of one bin of a reliability diagram."""

    confidence: float
    accuracy: float
    count: int


def compute_reliability_bins(confidences: ArrayLike, is_correct: ArrayLike) -> list[ReliabilityBin]:
    """Group the items into ten equal-width confidence bins, and return those that are not empty."""
    confidences = np.asarray(confidences, float)
    is_correct = np.asarray(is_correct, float)
    bin_indices = np.minimum((confidences * _BIN_COUNT).astype(int), _BIN_COUNT - 1)
    masks = (bin_indices == bin_index for bin_index in np.unique(bin_indices))
    return [
        ReliabilityBin(float(confidences[mask].mean()), float(is_correct[mask].mean()), int(mask.sum()))
        for mask in masks
    ]


def compute_calibration_error(confidences: ArrayLike, is_correct: ArrayLike) -> float:
    """Return the expected calibration error (ECE): the mean gap between confidence and accuracy."""
    bins = compute_reliability_bins(confidences, is_correct)
    total_error = sum(abs(bin_.confidence - bin_.accuracy) * bin_.count for bin_ in bins)
    return total_error / sum(bin_.count for bin_ in bins)


def compute_auroc(scores: ArrayLike, is_positive: ArrayLike) -> float | None:
    """Return the probability that a positive outscores a negative, or None if there is only one class."""
    # Equals scikit-learn's `roc_auc_score`. The bootstrap calls this 400 times for each system, and that
    # function takes about 75 times the CPU time on 400 items, and 2.5 times on 20,000.
    scores = np.asarray(scores, float)
    is_positive = np.asarray(is_positive, bool)
    if is_positive.all() or not is_positive.any():
        return None
    positive_scores = scores[is_positive]
    negative_scores = np.sort(scores[~is_positive])
    lower_counts = np.searchsorted(negative_scores, positive_scores, "left")
    lower_or_tied_counts = np.searchsorted(negative_scores, positive_scores, "right")
    return float((lower_counts + lower_or_tied_counts).mean() / 2 / len(negative_scores))


def compute_coverage_curve(
    confidences: ArrayLike, is_correct: ArrayLike
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the coverage and the accuracy of the n most confident items, for each n. Ties are stable."""
    order = np.argsort(-np.asarray(confidences, float), kind="stable")
    correct_counts = np.cumsum(np.asarray(is_correct, float)[order])
    item_counts = np.arange(1.0, len(order) + 1)
    return item_counts / len(order), correct_counts / item_counts
