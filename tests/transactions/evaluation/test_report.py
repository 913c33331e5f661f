"""`eval transactions`, checked against a direct calculation."""

import json
from collections import Counter
from statistics import fmean

import pytest

from finguard.transactions.evaluation.merchant_key import get_reference_merchant_key
from tests.transactions.histories import ROWS, convert_to_records


def compute_reference_metrics(history, test_rows, predictions):
    is_correct = [result.category == row.category for result, row in zip(predictions, test_rows, strict=True)]
    outcomes = list(zip([result.confidence for result in predictions], is_correct, strict=True))
    history_counts = Counter(get_reference_merchant_key(row.descriptor) for row in history)
    row_counts = [history_counts[get_reference_merchant_key(row.descriptor)] for row in test_rows]

    def compute_slice_accuracy(min_count, max_count):
        pairs = zip(row_counts, is_correct, strict=True)
        return fmean(correct for row_count, correct in pairs if min_count <= row_count <= max_count)

    gaps_by_bin = Counter()
    for confidence, correct in outcomes:
        gaps_by_bin[min(int(10 * confidence), 9)] += confidence - correct
    positives = [confidence for confidence, correct in outcomes if correct]
    negatives = [confidence for confidence, correct in outcomes if not correct]
    return {
        "accuracy": fmean(is_correct),
        "seen_never": compute_slice_accuracy(0, 0),
        "seen_2_to_5": compute_slice_accuracy(2, 5),
        "seen_6_or_more": compute_slice_accuracy(6, len(history)),
        "auroc": fmean(
            0.5 if positive == negative else positive > negative
            for positive in positives
            for negative in negatives
        ),
        "accuracy_at_80": fmean(
            correct for _, correct in sorted(outcomes, reverse=True)[: len(outcomes) * 4 // 5]
        ),
        "calibration_error": sum(map(abs, gaps_by_bin.values())) / len(outcomes),
        "unflagged": fmean(not result.needs_review for result in predictions),
    }


def test_eval_history_file_matches_reference_metrics(empty_categorizer, cli, write, tmp_path):
    history = ROWS[:240]
    test_rows = [
        row._replace(category="Tools") if index % 7 == 0 else row for index, row in enumerate(ROWS[240:300])
    ]
    path = write("history.csv", convert_to_records(test_rows + history))
    output_directory = tmp_path / "report"
    result = cli(
        "eval", "transactions", path, "-o", output_directory, "--json", "--min", "accuracy=0.5", "-c", "mine"
    )
    assert result.code == 0, result.err
    [report] = result.lines
    assert (report["counts"]["learnt_rows"], report["counts"]["test_rows"]) == (240, 60)
    assert empty_categorizer.forget() == 0

    empty_categorizer.learn(history)
    expected = compute_reference_metrics(history, test_rows, empty_categorizer.categorize(test_rows))
    metrics = report["metrics"]
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, abs=1e-3)
    assert metrics.keys() >= {"novelty_auroc", "aurc", "accuracy_at_90", "lookup_ndcg@10"}
    assert metrics["lookup_accuracy@1"] > 0.9
    assert report["systems"].keys() == {"finguard", "tfidf", "embedding"}
    accuracy = report["systems"]["finguard"]["accuracy"]
    assert accuracy["low"] < accuracy["value"] < accuracy["high"]
    assert json.loads((output_directory / "results.json").read_bytes()) == report
    html = (output_directory / "report.html").read_text("utf-8")
    assert "Accuracy by merchant frequency" in html and "Most confident errors" in html


def test_eval_missed_threshold_exits_with_failure(empty_categorizer, cli, write):
    empty_categorizer.learn(ROWS[:8])
    test_path = write("test.csv", convert_to_records([ROWS[0], ROWS[1]._replace(category="Unknown")]))
    command = ["eval", "transactions", "--test", test_path, "--no-baselines", "-c", "mine"]
    result = cli(*command, "--min", "accuracy=0.9", "--max", "calibration_error=1")
    assert result.code == 1
    assert result.err.count("Failed") == 1 and "accuracy is 0.5000, below 0.9" in result.err
    assert "tfidf" not in result.out
