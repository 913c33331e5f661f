import re
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from finguard.text.redaction import redact_identifiers
from tests.support.fuzzing import generate_token_text, limit_examples

URDU_DIGITS = str.maketrans("0123456789", "۰۱۲۳۴۵۶۷۸۹")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mera cnic 35202-1234567-1 hai", "mera cnic [CNIC] hai"),
        ("میرا شناختی کارڈ۳۵۲۰۲۱۲۳۴۵۶۷۱ہے", "میرا شناختی کارڈ[CNIC]ہے"),
        ("35202\u200f-1234567\u200f-1", "[CNIC]"),
        ("35202.1234567.1", "[CNIC]"),
        ("PK36SCBL0000001123456702 par", "[IBAN] par"),
        ("pk36 scbl 0000 0011 2345 6702 5000 bhejo", "[IBAN] 5000 bhejo"),
        ("to GB29 NWBK 6016 1331 9268 19 or DE89370400440532013000", "to [IBAN] or [IBAN]"),
        ("card 4111 1111 1111 1111 12/27", "card [CARD] 12/27"),
        ("4000 1000 2000 3000", "[CARD]"),
        ("3782-822463-10005", "[CARD]"),
        ("+92 300 1234567, 0092-300-1234567, +92 (0) 300 1234567", "[PHONE], [PHONE], [PHONE]"),
        ("(021) 34567890 or 111-123-456 or +44 20 7946 0958", "[PHONE] or [PHONE] or [PHONE]"),
        ("03001234567,03211234567 03331234567", "[PHONE],[PHONE] [PHONE]"),
        ("0300 1234567 5000 rupay bhejo", "[PHONE] 5000 rupay bhejo"),
        ("Rs 5000 03001234567 par 12-03-2024 ko", "Rs 5000 [PHONE] par 12-03-2024 ko"),
        ("03001234567 1,250,000", "[PHONE] 1,250,000"),
        ("a/c 0123-45678901-03 ya account no. 7654321", "a/c [ACCOUNT] ya account no. [ACCOUNT]"),
        ("write to ali.khan+bank@example.com.pk.", "write to [EMAIL]."),
    ],
)
def test_redact_identifiers_known_formats_become_placeholders(text, expected):
    assert redact_identifiers(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Rs 1,25,00,000 or 12,345,678,901.50 or 1234567.89",
        "۵۰۰۰۰۰ روپے پر زکوٰۃ",
        "Rs 1234567890 ya 1234567891 rupay",
        "salary 100000-500000, 1000000000 or 1 250 000 000",
        "12-03-2024 15/04/2024 2024-01-15 1.7.2025",
        "FY 2023-24 2024-25, or 2021 2022 2023 2024",
        "2024 125750",
        "15-03-24 5000 aur 12/03/24 12575",
        "account 500000 mein 2.5% 10.25 12.75",
        "50/30/20 rule, template 114, FY24 2025",
    ],
)
def test_redact_identifiers_amounts_dates_and_years_are_preserved(text):
    assert redact_identifiers(text) == text


@given(
    st.from_regex(r"[1-7][1-9]{12}|03[1-9]{9}|\+923[1-9]{9}|[45][1-9]{15}|0[1-9]{13}", fullmatch=True),
    st.lists(st.sampled_from(["", "", "", " ", "-", " - ", "–", "\u00a0"]), min_size=16, max_size=16),
    st.booleans(),
)
def test_redact_identifiers_any_separators_leave_no_digit(number, separators, use_urdu_digits):
    identifier = "".join(digit + separator for digit, separator in zip(number, separators, strict=False))
    redacted = redact_identifiers(
        f"yeh {identifier.translate(URDU_DIGITS) if use_urdu_digits else identifier} hai"
    )
    assert not any(map(str.isdigit, redacted))
    assert redact_identifiers(redacted) == redacted


@given(st.integers(0, 10**9), st.sampled_from(["{}", "{:,}", "{:,.2f}"]), st.dates(), st.booleans())
def test_redact_identifiers_any_amount_and_date_is_preserved(amount, template, day, use_urdu_digits):
    text = f"Rs {template.format(amount)} on {day.isoformat()}"
    text = text.translate(URDU_DIGITS) if use_urdu_digits else text
    assert redact_identifiers(text) == text


@pytest.mark.parametrize("fragment", ["1", "1 ", "12,", "a.", "1-", " ", "(1"])
def test_redact_identifiers_long_input_finishes_within_time_limit(fragment):
    start_time = time.process_time()
    redact_identifiers(fragment * 20_000)
    assert time.process_time() - start_time < 2


@limit_examples(300)
@given(
    generate_token_text(
        "0300", "1234567", "1", "2026", "۵", "²", "-", " ", ".", ",", "/", "+", "(", ")", "rs", "pk", "@", "a"
    )
)
def test_redact_identifiers_fuzzed_text_adds_no_digit_and_leaves_no_long_number(text):
    redacted = redact_identifiers(text)
    digits = iter(re.findall(r"\d", text))
    assert all(digit in digits for digit in re.findall(r"\d", redacted))
    assert not re.search(r"\d{13}", redacted)
