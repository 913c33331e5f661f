"""Validation of the transactions that callers pass."""

from datetime import date, datetime

import pytest

from finguard.errors import InputError
from finguard.transactions import Transaction
from finguard.transactions.validation import iter_transactions, parse_transaction


def test_parse_transaction_mapping_converts_each_field():
    item = {"descriptor": " TEA\0HUT ", "date": datetime(2026, 3, 31, 9), "amount": "2.5", "category": 5010}
    assert parse_transaction(item) == Transaction("TEA HUT", date(2026, 3, 31), 2.5, "5010")


@pytest.mark.parametrize(
    ("field", "value", "expected_code", "expected_text"),
    [
        ("date", "31/03/2026", "invalid_date", "'31/03/2026'"),
        ("amount", "two", "invalid_amount", "'two'"),
        ("amount", float("-inf"), "invalid_amount", "-inf"),
        pytest.param("amount", 10**5000, "invalid_amount", "long integer", id="huge_integer"),
        ("direction", 2, "invalid_direction", "got 2"),
        ("descriptor", None, "invalid_text_type", "NoneType"),
        pytest.param("category", "x" * 2001, "text_too_long", "2,001", id="long_category"),
    ],
)
def test_parse_transaction_invalid_field_names_field_and_value(field, value, expected_code, expected_text):
    with pytest.raises(InputError, match=f"{field}.*{expected_text}") as raised:
        parse_transaction({"descriptor": "TEA HUT", field: value})
    assert raised.value.code == expected_code


def test_read_input_mixed_items_yields_transactions():
    fare = Transaction("RIVERLINE FARE", date(2026, 3, 11), -2.75, "Bus & Rail")
    missing_values = dict.fromkeys(("date", "amount", "category"), float("nan"))
    items = [" TEA\nSHOP ", fare, {"descriptor": "TEA", **missing_values}]
    assert list(iter_transactions(items, None)) == [Transaction("TEA SHOP"), fare, Transaction("TEA")]


@pytest.mark.parametrize(
    ("source", "expected_code"),
    [
        (None, "invalid_transaction_source"),
        ({"descriptor": "TEA"}, "invalid_transaction_source"),
        (Transaction("TEA"), "invalid_transaction_source"),
        ([7], "invalid_text_type"),
        (["A" * 2001], "text_too_long"),
    ],
)
def test_read_input_invalid_source_raises(source, expected_code):
    with pytest.raises(InputError) as raised:
        list(iter_transactions(source, None))
    assert raised.value.code == expected_code
