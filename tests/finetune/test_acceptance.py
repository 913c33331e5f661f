"""The significance test that gates activation."""

import numpy as np
import pytest

from finguard.finetune.acceptance import compare_models


def create_outcomes(item_count):
    return np.zeros(item_count, bool), np.ones(item_count, bool)


@pytest.mark.parametrize(("item_count", "expected"), [(1, False), (4, False), (5, True), (8, True)])
def test_compare_models_few_improved_items_needs_sign_test(item_count, expected):
    result = compare_models(*create_outcomes(item_count), [str(index) for index in range(item_count)], {})
    assert result.gain.low == 1
    assert result.proven is expected


def test_compare_models_repeated_items_count_as_one_group():
    assert not compare_models(*create_outcomes(40), ["a", "b"] * 20, {}).proven


def test_compare_models_identical_outcomes_is_not_proven():
    outcomes = np.arange(20) < 10
    result = compare_models(outcomes, outcomes, [str(index) for index in range(20)], {})
    assert (result.before, result.after, result.held_out) == (0.5, 0.5, 20)
    assert result.reason == "no gain is proven"


def test_compare_models_regression_in_one_slice_rejects_gain():
    incorrect, correct = create_outcomes(20)
    slices = {"nothing": (incorrect[:0], correct[:0]), "the language ur": (correct, incorrect)}
    result = compare_models(incorrect, correct, [str(index) for index in range(20)], slices)
    assert not result.proven
    assert result.reason == "it is worse on the language ur"
