"""Compute the metrics of an evaluation run."""

from dataclasses import dataclass

import numpy as np

from finguard.common.arrays import BoolArray
from finguard.eval.comparison import SystemScores, score_systems
from finguard.eval.decisions import score_decisions
from finguard.eval.significance import Comparison, Estimate, compare
from finguard.transactions.evaluation.runner import FINGUARD_SYSTEM, EvaluationRun
from finguard.transactions.evaluation.splits import compute_correct_mask, compute_frequency_slices

_LOOKUP_METRICS = ("accuracy@1", "accuracy@3", "mrr@10", "ndcg@10")


@dataclass(frozen=True, kw_only=True)
class EvaluationScores:
    """The scores of an `EvaluationRun`. The inner dictionary keys are public metric names.

    Attributes:
        counts: The sizes of the data.
        slice_names: The metrics that are accuracy on a slice by merchant frequency.
        correct_masks: Whether each system is correct on each test row.
        category_metrics: The estimates by system and metric.
        review_metrics: The coverage and precision of FinGuard's unflagged rows.
        baseline_comparisons: FinGuard's accuracy against each baseline.
        lookup_scores: The ranking metrics of each system's lookups.
    """

    counts: dict[str, int]
    slice_names: list[str]
    correct_masks: dict[str, BoolArray]
    category_metrics: dict[str, dict[str, Estimate]]
    review_metrics: dict[str, float]
    baseline_comparisons: dict[str, Comparison]
    lookup_scores: dict[str, SystemScores]


def score_run(run: EvaluationRun) -> EvaluationScores:
    """Score every system of `run`."""
    slices = compute_frequency_slices(run.train_rows, run.test_rows)
    correct_masks = {
        system: compute_correct_mask(output.categories, run.test_rows)
        for system, output in run.outputs.items()
    }
    is_correct = correct_masks[FINGUARD_SYSTEM]
    is_unflagged = np.array([not prediction.needs_review for prediction in run.predictions])
    review_metrics = {"unflagged": float(is_unflagged.mean())}
    if is_unflagged.any():
        review_metrics["unflagged_precision"] = float(is_correct[is_unflagged].mean())
    qrels = {query_id: {query.merchant_key: 1.0} for query_id, query in run.lookup_queries.items()}
    query_labels = {query_id: {"noise": query.noise} for query_id, query in run.lookup_queries.items()}
    return EvaluationScores(
        counts={
            "learnt_rows": len(run.train_rows),
            "test_rows": len(run.test_rows),
            "test_rows_also_learnt": _count_leaked_rows(run),
            "new_merchants": int(slices["new_merchants"].sum()),
        },
        slice_names=list(slices),
        correct_masks=correct_masks,
        category_metrics={
            system: score_decisions(output.confidences, correct_masks[system], slices, slices["seen_never"])
            for system, output in run.outputs.items()
        },
        review_metrics=review_metrics,
        baseline_comparisons={
            system: compare(is_correct, mask)
            for system, mask in correct_masks.items()
            if system != FINGUARD_SYSTEM
        },
        lookup_scores=score_systems(run.lookup_runs, qrels, _LOOKUP_METRICS, query_labels),
    )


def _count_leaked_rows(run: EvaluationRun) -> int:
    """Count the distinct dated rows that are on both sides of the split, and so inflate every metric."""
    train_rows = {(row.descriptor, row.date, row.amount) for row in run.train_rows if row.date}
    return len(train_rows.intersection((row.descriptor, row.date, row.amount) for row in run.test_rows))
