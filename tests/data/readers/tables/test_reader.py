"""Reading records from each table format."""

import csv
import io
import json
from datetime import date, datetime, time, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from finguard.data.readers import files
from finguard.data.readers.files import InputFile
from finguard.data.readers.tables import TableSchema, read_bounded_records, read_records, reader
from finguard.errors import InputError
from tests.support.fuzzing import generate_token_text, limit_examples

from ..strategies import DATE_TEXTS, JSON_VALUES

SCHEMA = TableSchema(lambda keys: keys >= {"one", "two"}, "two columns")
CELLS = generate_token_text("a", '"', ",", ";", "\t", "|", "\n", "\r\n", "ز", max_size=5)


def test_read_records_workbook_preserves_temporal_types(write):
    cells = {
        "date": date(2026, 3, 1),
        "datetime": datetime(2026, 3, 1, 9, 5),
        "time": time(9, 5),
        "duration": timedelta(hours=30),
    }
    [record] = read_records(write("t.xlsx", [cells]), TableSchema(lambda keys: "date" in keys, "a date"))
    assert record.fields == cells


def test_read_records_long_cell_leaves_process_csv_limit_unchanged(write):
    original_limit = csv.field_size_limit()
    cell = "x" * (original_limit + 1)
    [record] = read_records(write("t.csv", f"one,two\n{cell},b\n"), SCHEMA)
    assert record.fields["one"] == cell
    assert csv.field_size_limit() == original_limit


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.xlsx"])
def test_read_bounded_records_within_limit_parses_once(write, name):
    scored_headers = []
    schema = TableSchema(lambda keys: scored_headers.append(keys) or "one" in keys, "a column")
    path = write(name, [{"one": "a", "two": "b"}] * 3)
    expected_records = list(read_records(path, schema))
    single_pass_count = len(scored_headers)
    scored_headers.clear()
    assert list(read_bounded_records(InputFile.from_path(path), schema)) == expected_records
    assert len(scored_headers) == single_pass_count


@pytest.mark.parametrize("name", ["t.csv", "t.json", "t.jsonl", "t.xlsx"])
def test_read_bounded_records_over_limit_raises(write, monkeypatch, name):
    monkeypatch.setattr(reader, "MAX_RETAINED_RECORD_COUNT", 3)
    row = {"one": "{a}\n", "two": "b"}
    assert len(list(read_bounded_records(InputFile.from_path(write(name, [row] * 3)), SCHEMA))) == 3
    with pytest.raises(InputError, match="more than 3 rows"):
        list(read_bounded_records(InputFile.from_path(write(name, [row] * 4)), SCHEMA))


@limit_examples(100)
@given(
    st.lists(st.tuples(CELLS, CELLS), max_size=4),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_read_records_fuzzed_csv_round_trips(write, monkeypatch, rows, delimiter, encoding):
    monkeypatch.setattr(files, "BLOCK_BYTES", 8)
    rows = [[f"<{cell}>" for cell in row] for row in rows]
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows([["one", "two"], *rows])
    records = read_records(write("t.csv", buffer.getvalue().encode(encoding)), SCHEMA)
    assert [list(record.fields.values()) for record in records] == rows


@limit_examples(100)
@given(
    st.lists(st.dictionaries(DATE_TEXTS, JSON_VALUES, max_size=2), min_size=2, max_size=4),
    st.sampled_from([None, 1]),
)
def test_read_records_fuzzed_json_across_chunks_round_trips(write, monkeypatch, rows, indent):
    monkeypatch.setattr(files, "BLOCK_BYTES", 8)
    path = write("t.jsonl", "\n".join(json.dumps(row, indent=indent) for row in rows))
    records = read_records(path, TableSchema(lambda keys: True, "anything"))
    assert json.dumps([record.fields for record in records]) == json.dumps(rows)
