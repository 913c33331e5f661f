"""Score a classifier's predictions together with their confidences."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from finguard.eval.calibration import compute_auroc, compute_calibration_error, compute_coverage_curve
from finguard.eval.significance import Estimate, Statistic, estimate, estimate_statistic


def score_decisions(
    confidences: ArrayLike,
    is_correct: ArrayLike,
    slices: Mapping[str, NDArray[np.bool_]],
    is_novel: NDArray[np.bool_],
) -> dict[str, Estimate]:
    """Estimate the accuracy, overall and on each slice, and the confidence metrics.

    A metric that is undefined on these items, such as AUROC with no errors, is omitted.

    Args:
        confidences: The confidence of each prediction, in [0, 1].
        is_correct: Whether each prediction is correct.
        slices: Named masks over the items.
        is_novel: The items that `novelty_auroc` expects to have low confidence.
    """
    confidence_array = np.asarray(confidences, float)
    correct_mask = np.asarray(is_correct, bool)

    def compute_accuracy_curve(indices: NDArray[np.int64]) -> NDArray[np.float64]:
        _, accuracies = compute_coverage_curve(confidence_array[indices], correct_mask[indices])
        return accuracies

    def compute_selective_accuracy(indices: NDArray[np.int64], coverage: float) -> float:
        item_count = max(1, int(coverage * len(indices)))
        return float(compute_accuracy_curve(indices)[item_count - 1])

    statistics: dict[str, Statistic] = {
        "auroc": lambda indices: compute_auroc(confidence_array[indices], correct_mask[indices]),
        "novelty_auroc": lambda indices: compute_auroc(-confidence_array[indices], is_novel[indices]),
        "aurc": lambda indices: float(1 - compute_accuracy_curve(indices).mean()),
        "accuracy_at_80": lambda indices: compute_selective_accuracy(indices, 0.8),
        "accuracy_at_90": lambda indices: compute_selective_accuracy(indices, 0.9),
        "calibration_error": lambda indices: compute_calibration_error(
            confidence_array[indices], correct_mask[indices]
        ),
    }
    estimates = {"accuracy": estimate(correct_mask)}
    estimates |= {name: estimate(correct_mask[mask]) for name, mask in slices.items() if mask.any()}
    for name, statistic in statistics.items():
        if statistic_estimate := estimate_statistic(statistic, len(correct_mask)):
            estimates[name] = statistic_estimate
    return estimates
