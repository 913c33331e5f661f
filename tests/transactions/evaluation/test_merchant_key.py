"""The evaluator's definition of a merchant."""

import pytest

from finguard.transactions.evaluation.merchant_key import get_reference_merchant_key


@pytest.mark.parametrize(
    ("descriptor", "expected_key"),
    [
        ("SQ *Copper Kettle #12", "COPPERKETTLE"),
        ("sp copper kettle", "COPPERKETTLE"),
        ("TST* COPPER KETTLE 12 HIGH ST", "COPPERKETTLE"),
        ("TST COPPER", "TSTCOPPER"),
        ("SPROUT CO", "SPROUT"),
        ("THE ASH-OAK LTD*A1", "ASHOAK"),
        ("KETTLE123X", "KETTLE"),
        ("9 KETTLES", "9KETTLES"),
        ("#12 HIGH ST", "#12 HIGH ST"),
        ("بجلی", "بجلی"),
    ],
)
def test_reference_merchant_key_raw_text_follows_fixed_rule(descriptor, expected_key):
    assert get_reference_merchant_key(descriptor) == expected_key
