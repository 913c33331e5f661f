from decimal import Decimal
from fractions import Fraction
from string import Formatter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from finguard.common.resources import load_bundled_json
from finguard.errors import InputError
from finguard.qa.arithmetic import instalment, zakat

INVALID_NUMBERS = [-1, float("nan"), float("inf"), Decimal("sNaN"), "many", 1e300]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"cash": 1_000_000}, 25_000),
        ({"cash": 100_000, "debts": 200_000}, 0),
        ({"cash": 61_236, "silver_price_per_gram": 100}, Decimal("1530.90")),
        ({"cash": 61_235, "silver_price_per_gram": 100}, 0),
        ({"gold_grams": 87.47}, 0),
        ({"gold_grams": 87.48}, None),
        ({"gold_grams": 87.48, "gold_price_per_gram": 0}, None),
        ({"gold_grams": 87.48, "gold_price_per_gram": 1000}, 2187),
        ({"gold_grams": 87.48, "gold_price_per_gram": 1000, "debts": 1}, 0),
        ({"gold_grams": 10, "gold_price_per_gram": 30_000, "cash": 100_000}, 10_000),
        ({"silver_grams": 600}, 0),
        ({}, 0),
    ],
)
def test_zakat_around_nisab_returns_expected_amount(arguments, expected):
    assert zakat(**arguments).result == expected


@pytest.mark.parametrize("value", INVALID_NUMBERS)
@pytest.mark.parametrize(
    "name", ["cash", "gold_grams", "silver_grams", "gold_price_per_gram", "silver_price_per_gram", "debts"]
)
def test_zakat_invalid_number_raises_with_parameter_name(name, value):
    with pytest.raises(InputError, match=f"^{name} must be") as raised:
        zakat(**{name: value})
    assert raised.value.code == "number_out_of_range"
    assert raised.value.fields["parameter"] == name


@pytest.mark.parametrize("value", INVALID_NUMBERS)
@pytest.mark.parametrize(
    "name", ["principal", "months", "yearly_rate_percent", "down_payment", "profit", "profit_percent"]
)
def test_instalment_invalid_number_raises_with_parameter_name(name, value):
    with pytest.raises(InputError, match=f"^{name} must be"):
        instalment(**{"principal": 1000, name: value})


@pytest.mark.parametrize(
    ("arguments", "expected_code"),
    [
        ({"months": 0}, "invalid_month_count"),
        ({"months": 1.5}, "invalid_month_count"),
        ({"months": 601}, "number_out_of_range"),
        ({"down_payment": 1000}, "nothing_to_finance"),
        ({"profit": 5}, "profit_requires_murabaha"),
        ({"profit": 5, "profit_percent": 5, "method": "murabaha"}, "conflicting_charges"),
        ({"method": "x"}, "invalid_instalment_method"),
        ({"language": "x"}, "invalid_language"),
    ],
)
def test_instalment_inconsistent_arguments_raise_with_code(arguments, expected_code):
    with pytest.raises(InputError) as raised:
        instalment(1000, **arguments)
    assert raised.value.code == expected_code


@given(st.integers(1000, 10**9), st.integers(1, 360), st.decimals(0, 60, places=2))
def test_instalment_reducing_balance_repays_principal_within_rounding(principal, months, rate):
    def compute_final_balance(payment):
        balance = Fraction(principal)
        for _ in range(months):
            balance = balance * (1 + Fraction(rate) / 1200) - payment
        return balance

    payment = Fraction(instalment(principal, months, rate).result)
    half_paisa = Fraction(1, 200)
    assert compute_final_balance(payment + half_paisa) <= 0 <= compute_final_balance(payment - half_paisa)


def test_templates_have_same_placeholders_in_three_languages():
    def extract_placeholders(template):
        return frozenset(field_name for _, field_name, _, _ in Formatter().parse(template) if field_name)

    for name, templates in load_bundled_json("arithmetic.json")["phrases"].items():
        assert templates.keys() == {"en", "ur", "roman_ur"}, name
        assert len(set(map(extract_placeholders, templates.values()))) == 1, name
