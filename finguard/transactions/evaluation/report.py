"""Format a scored evaluation run as metrics, tables and plots."""

from functools import partial

import numpy as np

from finguard.common.arrays import BoolArray
from finguard.eval import Evaluation
from finguard.eval.calibration import compute_coverage_curve, compute_reliability_bins
from finguard.eval.comparison import create_system_tables
from finguard.eval.report import Plot, Table, create_bar_plot, create_curve_plot, create_reliability_plot
from finguard.transactions.evaluation.runner import FINGUARD_SYSTEM, EvaluationRun
from finguard.transactions.evaluation.scoring import EvaluationScores

_MAX_LISTED_ERRORS = 25


def build_report(run: EvaluationRun, scores: EvaluationScores) -> Evaluation:
    """Return the public result of an evaluation. Its plots are drawn only when it is saved."""
    category_metrics = scores.category_metrics[FINGUARD_SYSTEM]
    lookup_metrics = scores.lookup_scores[FINGUARD_SYSTEM].metrics
    metrics = {
        **{name: estimate.value for name, estimate in category_metrics.items()},
        **scores.review_metrics,
        **{f"lookup_{name}": estimate.value for name, estimate in lookup_metrics.items()},
    }
    details = {
        "counts": scores.counts,
        "systems": scores.category_metrics,
        "leads": scores.baseline_comparisons,
        "lookup": scores.lookup_scores,
    }
    tables = [
        _create_summary_table(scores),
        _create_category_table(scores),
        *create_system_tables(scores.lookup_scores, "Lookup of known merchants under noise"),
    ]
    create_appendix = partial(_create_appendix, run, scores)
    return Evaluation("FinGuard: transactions", metrics, details, tables, create_appendix, run.lookup_runs)


def _create_summary_table(scores: EvaluationScores) -> Table:
    rows = [[name, f"{count:,}"] for name, count in scores.counts.items()]
    rows += [[name, f"{fraction:.1%}"] for name, fraction in scores.review_metrics.items()]
    rows += [
        [f"lead over {system}", f"{comparison.gain.format_percent()} points"]
        for system, comparison in scores.baseline_comparisons.items()
    ]
    return Table("Summary", ["", ""], rows)


def _create_category_table(scores: EvaluationScores) -> Table:
    columns = scores.category_metrics.values()
    rows = [
        [name, *(metrics[name].format_percent() if name in metrics else "" for metrics in columns)]
        for name in scores.category_metrics[FINGUARD_SYSTEM]
    ]
    return Table("Categories, in percent with 95% intervals", ["", *scores.category_metrics], rows)


def _create_appendix(run: EvaluationRun, scores: EvaluationScores) -> list[Table | Plot]:
    metrics = scores.category_metrics[FINGUARD_SYSTEM]
    is_correct = scores.correct_masks[FINGUARD_SYSTEM]
    slice_accuracies = {name: metrics[name] for name in scores.slice_names if name in metrics}
    coverage_curves = {
        system: compute_coverage_curve(output.confidences, scores.correct_masks[system])
        for system, output in run.outputs.items()
    }
    return [
        create_bar_plot("Accuracy by merchant frequency", slice_accuracies),
        create_curve_plot(
            "Accuracy and coverage", "Fraction of rows, most confident first", "Accuracy", coverage_curves
        ),
        create_reliability_plot(
            compute_reliability_bins(run.outputs[FINGUARD_SYSTEM].confidences, is_correct)
        ),
        _create_error_table(run, is_correct),
    ]


def _create_error_table(run: EvaluationRun, is_correct: BoolArray) -> Table:
    error_indices = np.flatnonzero(~is_correct).tolist()
    rows_by_merchant: dict[str, list[str]] = {}
    for index in sorted(error_indices, key=lambda index: -run.predictions[index].confidence):
        prediction = run.predictions[index]
        expected = run.test_rows[index].category or ""
        row = [prediction.descriptor, f"{prediction.confidence:.2f}", prediction.category, expected]
        rows_by_merchant.setdefault(prediction.merchant, row)
    return Table(
        "Most confident errors, one for each merchant",
        ["descriptor", "confidence", "predicted", "expected"],
        list(rows_by_merchant.values())[:_MAX_LISTED_ERRORS],
    )
