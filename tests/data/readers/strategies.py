"""Hypothesis strategies for cells and JSON documents."""

import json
from datetime import date

from hypothesis import strategies as st

from tests.support.fuzzing import generate_token_text

DATES = st.dates(date(1990, 1, 1), date(2035, 12, 31))
DIGIT_TRANSLATIONS = st.sampled_from(
    [str.maketrans("0123456789", digits) for digits in ("0123456789", "۰۱۲۳۴۵۶۷۸۹", "٠١٢٣٤٥٦٧٨٩")]
)
AMOUNT_TEXTS = generate_token_text(
    "1", "25", "000", ",", ".", " ", "-", "(", ")", "rs", "dr", "cr", "e", "'", "/-", "۵", "²", max_size=8
)
DATE_TEXTS = generate_token_text(
    "1", "31", "02", "2026", "0000", "46101", "/", "-", ".", " ", ":", "mar", "pm", "t", "۵", max_size=8
)
_JSON_SCALARS = (
    st.none() | st.booleans() | st.floats() | st.integers() | st.just(10**400) | AMOUNT_TEXTS | DATE_TEXTS
)
JSON_VALUES = st.recursive(
    _JSON_SCALARS,
    lambda children: st.lists(children, max_size=3) | st.dictionaries(DATE_TEXTS, children, max_size=3),
    max_leaves=4,
)


def generate_json_text(*keys):
    """Return a strategy for records with `keys`: alone, one per line, in wrappers and by column."""
    record = st.dictionaries(st.sampled_from(keys), JSON_VALUES, max_size=len(keys))
    records = st.lists(record.map(lambda fields: {keys[0]: "TEA"} | fields) | record, max_size=3)
    document = records | record | st.dictionaries(st.sampled_from(keys), records | record, max_size=2)
    return document.map(json.dumps) | records.map(lambda rows: "\n".join(map(json.dumps, rows)))
