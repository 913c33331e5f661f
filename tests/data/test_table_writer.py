"""Writing CSV, Excel and JSON Lines tables."""

import csv
import gc
import json
import subprocess
import sys
import zipfile
from datetime import date

import pytest
from openpyxl import load_workbook

from finguard.data import table_writer
from finguard.data.table_writer import write_table
from finguard.errors import InputError

FILE_NAMES = ["out.csv", "out.xlsx", "out.jsonl"]
CSV_FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@SUM(A1)", " =1+1", "\t=1+1", "＝1+1"]
EXCEL_MARKUP = ["{=1+1}", "<r><t>A</r>"]
# A write beyond RLIMIT_FSIZE fails as on a full disk. Each limit makes a different write fail.
FULL_DISK_SCRIPT = """
import gc, pathlib, resource, sys
from finguard.data.table_writer import write_table
from finguard.errors import InputError
import xlsxwriter
path = pathlib.Path(sys.argv[1])
rows = [[f"SHOP {index}", index] for index in range(int(sys.argv[2]))]
for max_bytes in map(int, sys.argv[3:]):
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
    try:
        write_table(path, ["descriptor", "amount"], rows)
    except InputError as error:
        print(error.code, error)
    gc.collect()
"""


def test_write_table_csv_escapes_formulas(tmp_path):
    cells = CSV_FORMULAS + EXCEL_MARKUP
    write_table(tmp_path / "out.csv", cells, [cells])
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [[f"'{text}" for text in CSV_FORMULAS] + EXCEL_MARKUP] * 2


def test_write_table_xlsx_stores_formulas_as_strings(tmp_path):
    texts = CSV_FORMULAS + EXCEL_MARKUP
    write_table(tmp_path / "out.xlsx", texts, [texts])
    cells = [cell for row in load_workbook(tmp_path / "out.xlsx").active for cell in row]
    assert [(cell.data_type, cell.value.rstrip()) for cell in cells] == [("s", text) for text in texts] * 2


def test_write_table_csv_leaves_signed_numbers_unescaped(tmp_path):
    write_table(tmp_path / "out.csv", ["a", "b", "c"], [["-5.00", "+1,170", -5]])
    assert (tmp_path / "out.csv").read_bytes() == b'\xef\xbb\xbfa,b,c\r\n-5.00,"+1,170",-5\r\n'


def test_write_table_jsonl_date_and_nan_are_valid_json(tmp_path):
    write_table(tmp_path / "out.jsonl", ["date", "amount"], [[date(2026, 3, 11), float("nan")]])
    assert json.loads((tmp_path / "out.jsonl").read_bytes()) == {"date": "2026-03-11", "amount": None}


@pytest.mark.parametrize("name", FILE_NAMES)
def test_write_table_failing_rows_leaves_existing_file(write, name):
    def iter_rows():
        yield ["a"]
        raise InputError("A bad row.", code="bad_row")

    path = write(name, "old")
    with pytest.raises(InputError, match="bad row"):
        write_table(path, ["x"], iter_rows())
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no RLIMIT_FSIZE.")
@pytest.mark.parametrize(
    ("name", "row_count", "byte_limits"),
    [
        *((name, 5000, [0, 1000, 50_000]) for name in FILE_NAMES),
        ("out.xlsx", 5000, [200_000]),
        ("out.xlsx", 1, [0, 600, 3000]),
    ],
)
def test_write_table_full_disk_raises_without_traceback(write, name, row_count, byte_limits):
    path = write(name, "old")
    command = [sys.executable, "-B", "-c", FULL_DISK_SCRIPT, path, *map(str, [row_count, *byte_limits])]
    process = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert process.stderr == ""
    assert process.stdout == f"write_failed Cannot write {path}: File too large.\n" * len(byte_limits)
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has /dev/full.")
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_write_table_full_disk_while_zipping_raises_without_traceback(write, monkeypatch):
    class FullDiskZipFile(zipfile.ZipFile):
        def __init__(self, path, *arguments, **options):
            super().__init__("/dev/full", *arguments, **options)

    monkeypatch.setattr("xlsxwriter.workbook.ZipFile", FullDiskZipFile)
    path = write("out.xlsx", "old")
    with pytest.raises(InputError, match="No space left on device"):
        write_table(path, ["x"], [["a"]])
    gc.collect()  # An exception in a finalizer becomes a warning, which fails this test.
    assert path.read_text() == "old"


def test_write_table_xlsx_too_many_rows_raises(tmp_path, monkeypatch):
    monkeypatch.setattr(table_writer, "MAX_SHEET_ROW_COUNT", 3)
    write_table(tmp_path / "out.xlsx", ["x"], [[1]] * 2)
    with pytest.raises(InputError, match="at most 3 rows"):
        write_table(tmp_path / "out.xlsx", ["x"], [[1]] * 3)


@pytest.mark.parametrize(
    ("name", "code"), [("out.pdf", "unknown_output_format"), ("absent/out.csv", "write_failed")]
)
def test_write_table_invalid_path_raises(tmp_path, name, code):
    with pytest.raises(InputError, match="Cannot write") as raised:
        write_table(tmp_path / name, ["x"], [])
    assert raised.value.code == code
