"""Measure the memory of categorizing a long file: `python benchmarks/streaming.py DATA [PART...]`.

The parts are csv (a .csv file to -o out.csv) and jsonl (a .jsonl.gz file to --json); the default is both.
The rows are Toronto's test rows, repeated with new store numbers, times and amounts, so that a long file
also has more distinct cells than a short one.
"""

import gzip
import json
import random
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from common import SETTINGS, CommandMeasurement, TargetTable, run_parts, run_timed_command

from finguard.data.readers.statements import Statement
from finguard.data.table_writer import write_table

ROW_COUNTS = (100_000, 1_000_000)
HEADER = ("date", "descriptor", "amount")

type Rows = Iterator[tuple[str, str, str]]


def generate_rows(data_directory: Path, row_count: int) -> Rows:
    """Repeat Toronto's test rows with random times, store numbers and amounts."""
    rng = random.Random(0)
    transactions = [row for row, _ in Statement(data_directory / "toronto/test.csv.gz").iter_rows()]
    for row in islice(cycle(transactions), row_count):
        yield (
            f"{row.date} {rng.randrange(24):02}:{rng.randrange(60):02}:{rng.randrange(60):02}",
            re.sub(r"\d{3,}", lambda match: str(rng.randrange(10 ** len(match[0]))), row.descriptor),
            f"{row.amount * rng.uniform(0.5, 2):.2f}",
        )


def categorize_csv(directory: Path, rows: Rows) -> tuple[CommandMeasurement, int]:
    """Categorize a CSV file to another, and return the measurement and the result count."""
    input_path = directory / "in.csv"
    write_table(input_path, HEADER, rows)
    result = run_timed_command(
        "categorize", input_path, "-o", directory / "out.csv", "--json", home=SETTINGS.home
    )
    return result, json.loads(result.stdout)["rows"]


def categorize_jsonl(directory: Path, rows: Rows) -> tuple[CommandMeasurement, int]:
    """Categorize gzipped JSON Lines to stdout, and return the measurement and the result count."""
    input_path = directory / "in.jsonl.gz"
    with gzip.open(input_path, "wt", compresslevel=1, encoding="utf-8") as file:
        file.writelines(json.dumps(dict(zip(HEADER, row, strict=True))) + "\n" for row in rows)
    result = run_timed_command("categorize", input_path, "--json", home=SETTINGS.home)
    return result, result.stdout.count("\n")


def measure_memory_growth(
    label: str,
    categorize_rows: Callable[[Path, Rows], tuple[CommandMeasurement, int]],
    data_directory: Path,
    targets: TargetTable,
) -> None:
    """Compare the peak memory of `categorize_rows` at each of `ROW_COUNTS`."""
    run_timed_command("learn", data_directory / "toronto/history.csv.gz", home=SETTINGS.home)
    peaks_gb = []
    for row_count in ROW_COUNTS:
        with tempfile.TemporaryDirectory() as directory:
            result, result_count = categorize_rows(Path(directory), generate_rows(data_directory, row_count))
        if result_count != row_count:
            sys.exit(f"Expected {row_count:,} results, got {result_count:,}.")
        targets.add_row(f"{label}, {row_count:,} rows: rows per second", row_count / result.seconds, digits=0)
        targets.add_row("  peak memory, GB", result.peak_memory_gb, digits=2)
        peaks_gb.append(result.peak_memory_gb)
    targets.add_row("  ratio of the peaks", peaks_gb[1] / peaks_gb[0], max_target=1.2, digits=2)


PARTS = {
    "csv": partial(measure_memory_growth, "CSV to -o out.csv", categorize_csv),
    "jsonl": partial(measure_memory_growth, "JSON Lines, gzipped, to --json", categorize_jsonl),
}

if __name__ == "__main__":
    sys.argv[2:] = sorted(sys.argv[2:])  # A child inherits this process's peak, which jsonl's output raises.
    run_parts(__doc__, PARTS)
