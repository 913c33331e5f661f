"""The bundled coefficients, and their check against the declared features."""

import pytest

from finguard.errors import ModelError
from finguard.transactions.model.candidate_ranker import CandidateRanker, load_prior_ranker
from finguard.transactions.model.features import FEATURE_NAMES


@pytest.mark.parametrize("source", ["history", "built-in"])
def test_load_prior_ranker_bundled_file_has_each_feature_once(source):
    coefficients = load_prior_ranker(source).coefficients
    assert len(coefficients) == len(set(FEATURE_NAMES))
    assert coefficients[FEATURE_NAMES.index("bias")] < 0


def test_from_coefficients_unknown_name_raises():
    with pytest.raises(ModelError, match="old_name") as raised:
        CandidateRanker.from_coefficients(dict.fromkeys([*FEATURE_NAMES, "old_name"], 1.0))
    assert raised.value.fields == {"unknown_names": ["old_name"], "missing_names": []}


def test_from_coefficients_missing_name_raises():
    with pytest.raises(ModelError, match="bias") as raised:
        CandidateRanker.from_coefficients({name: 1.0 for name in FEATURE_NAMES if name != "bias"})
    assert raised.value.fields == {"unknown_names": [], "missing_names": ["bias"]}
