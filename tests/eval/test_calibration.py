import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from finguard.eval import compute_auroc, compute_calibration_error


@settings(max_examples=50)
@given(st.lists(st.tuples(st.integers(0, 5), st.booleans())))
def test_compute_auroc_with_ties_equals_scikit_learn(samples):
    scores, labels = zip(*samples, (2, True), (2, False), strict=True)
    assert compute_auroc(scores, labels) == pytest.approx(roc_auc_score(labels, scores))


@pytest.mark.parametrize("label", [True, False])
def test_compute_auroc_single_class_returns_none(label):
    assert compute_auroc([0.1, 0.9], [label, label]) is None


def test_compute_calibration_error_weights_bins_by_size():
    assert compute_calibration_error([1.0, 1.0, 1.0, 0.2], [1, 1, 0, 0]) == pytest.approx((1 + 0.2) / 4)
