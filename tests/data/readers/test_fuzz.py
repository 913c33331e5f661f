"""Any FAQ table or query file gives valid rows or an `InputError`."""

import math

from hypothesis import given

from finguard.data.entries import Entry
from finguard.data.readers.queries import read_judged_queries, read_query_texts
from finguard.data.readers.sources import read_source
from tests.support.fuzzing import call_ignoring_input_error, limit_examples

from .strategies import generate_json_text

FAQ_KEYS = ("answer", "question", "text", "id", "also_asked", "page", "title", "metadata", "answer_ur")


@limit_examples(150)
@given(generate_json_text(*FAQ_KEYS))
def test_read_source_any_json_is_valid_or_rejected(write, text):
    source = call_ignoring_input_error(read_source, write("faq.jsonl", text))
    for entry in source.entries if source else ():
        assert entry.get_answer("en").strip()
        assert Entry.from_json(entry.to_json().encode()) == entry


@limit_examples(100)
@given(generate_json_text("text", "relevant", "id", "need", "style"))
def test_read_queries_any_json_is_valid_or_rejected(write, text):
    path = write("queries.jsonl", text)
    call_ignoring_input_error(read_query_texts, path)
    for query in call_ignoring_input_error(read_judged_queries, path) or ():
        assert all(0 < gain < math.inf for gain in query.relevant.values())
