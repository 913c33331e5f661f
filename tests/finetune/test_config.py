"""Validation and serialization of `Plan`."""

import math
from pathlib import Path

import pytest

from finguard.errors import InputError
from finguard.finetune import Plan


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("method", "quick"),
        ("epochs", 0),
        ("epochs", "3"),
        ("pairs", -1),
        ("learning_rate", math.inf),
        ("learning_rate", math.nan),
        ("batch_size", 1),
        ("blocks", -1),
        ("base", "owner/model"),
    ],
)
def test_plan_invalid_parameter_names_it_and_its_value(name, value):
    with pytest.raises(InputError) as error:
        Plan(**{name: value})
    assert str(error.value).startswith(name)
    assert repr(value) in str(error.value)
    assert error.value.code == f"invalid_{name}"
    assert error.value.fields == {name: value}


def test_to_hyperparameters_fills_in_defaults_and_omits_output_options():
    expected = {
        "method": "full",
        "epochs": 1,
        "batch_size": 32,
        "learning_rate": 1e-4,
        "mined": True,
        "seed": 0,
    }
    assert Plan("full", export=Path("triplets"), activate=False).to_hyperparameters() == expected
    assert Plan("full", epochs=3, seed=7).to_hyperparameters() == expected | {"epochs": 3, "seed": 7}
