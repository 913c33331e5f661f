import numpy as np
import pytest

from finguard.eval import compare, estimate


def test_estimate_interval_matches_normal_approximation_for_items_and_groups():
    values = np.repeat([0, 1] * 50, 4)
    independent = estimate(values)
    grouped = estimate(values, np.repeat(np.arange(100), 4))
    assert independent.high - independent.low == pytest.approx(2 * 1.96 * 0.5 / 20, rel=0.1)
    assert grouped.high - grouped.low == pytest.approx(2 * 1.96 * 0.5 / 10, rel=0.1)


def test_compare_consistent_gain_is_significant():
    baseline = np.array([0, 1] * 100)
    comparison = compare(np.maximum(baseline, np.arange(200) < 30), baseline)
    assert comparison.gain.low > 0
    assert comparison.p_value < 0.01


def test_compare_equal_means_are_not_significant():
    baseline = np.array([0, 1] * 100)
    assert compare(1 - baseline, baseline).p_value > 0.5
