"""Any statement gives valid transactions or an `InputError`."""

import gzip
import io
import zipfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from finguard.data.readers.statements import Statement
from finguard.data.table_writer import write_table
from finguard.errors import InputError
from finguard.transactions.validation import parse_transaction
from tests.support.fuzzing import generate_token_text, limit_examples, mutate_bytes

from ..strategies import AMOUNT_TEXTS, DATE_TEXTS, generate_json_text

SAMPLES_DIRECTORY = Path(__file__).parent / "samples"
TEXT_SAMPLES = sorted(path for path in SAMPLES_DIRECTORY.iterdir() if path.suffix in (".csv", ".txt", ".ofx"))
INSERTIONS = (
    b'"',
    b",",
    b";",
    b"\n",
    b"\r",
    b"\0",
    b"\xff",
    b"<",
    b">",
    b"&#0;",
    b"-",
    b"99999",
    b"\xef\xbb\xbf",
)
HEADERS = ["Date,Description,Amount\n", "Date,Description,Debit,Credit\n", "Name\n", ""]
CELLS = [
    "",
    "TEA",
    "Total",
    "2026-03-20",
    "01/02/03",
    "1.250",
    "-5",
    "5 Cr",
    '"',
    ",",
    "\n",
    ";",
    "Date",
    "\0",
]


def read_and_validate(path):
    try:
        statement = Statement(path)
        rows = list(statement.iter_rows())
    except InputError as error:
        assert error.code
        assert error.fields["location"].startswith(path.name)
        assert path.name in str(error)
        return
    assert rows
    for transaction, _ in rows:
        assert parse_transaction(transaction) == transaction  # `export` passes each row through it.
    header = list(statement.header)
    write_table(path.with_name("out.jsonl"), header, ([*map(cells.get, header)] for _, cells in rows))


@limit_examples(400)
@given(st.data(), st.sampled_from(TEXT_SAMPLES))
def test_statement_corrupt_text_is_valid_or_rejected(write, data, sample):
    read_and_validate(write(sample.name, data.draw(mutate_bytes(sample.read_bytes(), INSERTIONS))))


@limit_examples(40)
@given(mutate_bytes(gzip.compress((SAMPLES_DIRECTORY / "chase_card.csv").read_bytes(), mtime=0)))
def test_statement_corrupt_gzip_is_valid_or_rejected(write, content):
    read_and_validate(write("s.csv.gz", content))


@limit_examples(25)
@given(st.data(), st.sampled_from(["purchase_card.xls", "title_row_date_cells.xlsx"]))
def test_statement_corrupt_workbook_is_valid_or_rejected(write, data, name):
    read_and_validate(write(name, data.draw(mutate_bytes((SAMPLES_DIRECTORY / name).read_bytes()))))


@limit_examples(25)
@given(st.data())
def test_statement_corrupt_sheet_is_valid_or_rejected(write, data):
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(SAMPLES_DIRECTORY / "title_row_date_cells.xlsx") as sample,
        zipfile.ZipFile(buffer, "w") as archive,
    ):
        for name in sample.namelist():
            content = sample.read(name)
            archive.writestr(
                name, data.draw(mutate_bytes(content)) if name.endswith("sheet1.xml") else content
            )
    read_and_validate(write("s.xlsx", buffer.getvalue()))


@limit_examples(150)
@given(
    st.lists(
        st.tuples(DATE_TEXTS, generate_token_text("tea", "total", " ", "\n"), AMOUNT_TEXTS, AMOUNT_TEXTS),
        max_size=3,
    ),
    st.sampled_from([("Debit", "Credit"), ("Amount", "Posted Date")]),
)
def test_statement_any_cells_is_valid_or_rejected(write, rows, last_columns):
    columns = ("Date", "Description", *last_columns)
    read_and_validate(write("s.csv", [dict(zip(columns, row, strict=True)) for row in rows]))


@limit_examples(200)
@given(
    st.sampled_from(HEADERS),
    st.lists(st.sampled_from(CELLS) | st.text(max_size=5), max_size=25).map(",".join),
)
def test_statement_any_text_is_valid_or_rejected(write, header, body):
    read_and_validate(write("s.csv", header + body))


@limit_examples(150)
@given(
    generate_json_text("descriptor", "date", "amount", "debit", "credit", "category", "type", "currency", "")
)
def test_statement_any_json_is_valid_or_rejected(write, text):
    read_and_validate(write("s.json", text))
