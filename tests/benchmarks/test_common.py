import ast
import math
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.common import TargetTable
from finguard.eval import Estimate

BENCHMARKS_DIRECTORY = Path(__file__).parents[2] / "benchmarks"
SCRIPT = """
from common import run_parts

def measure_accuracy(data_directory, targets):
    targets.add_row("accuracy", float(data_directory.name), min_target=90, floor=80)

def measure_latency(data_directory, targets):
    targets.add_row("latency", 3, max_target=5)

run_parts("usage", {"accuracy": measure_accuracy, "latency": measure_latency})
"""


def run_script(*arguments):
    command = [sys.executable, "-c", SCRIPT, *arguments]
    return subprocess.run(command, cwd=BENCHMARKS_DIRECTORY, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("measurement", "bounds", "expected_status"),
    [
        (90, {"min_target": 90}, "met"),
        (89.96, {"min_target": 90}, "met"),
        (80, {"min_target": 90, "floor": 80}, "missed target"),
        (Estimate(0.85, 0.7, 0.95), {"min_target": 90, "floor": 80}, "missed target"),
        (0, {"max_target": 0}, "met"),
        (6, {"max_target": 5, "floor": 6}, "missed target"),
    ],
)
def test_target_table_within_floor_does_not_exit(measurement, bounds, expected_status, capsys):
    targets = TargetTable()
    targets.add_row("metric", measurement, **bounds)
    targets.print_and_check()
    assert capsys.readouterr().out.rstrip().endswith(expected_status)


@pytest.mark.parametrize(
    ("measurement", "bounds"),
    [
        (89.9, {"min_target": 90}),
        (79.9, {"min_target": 90, "floor": 80}),
        (Estimate(0.79, 0.7, 0.95), {"min_target": 90, "floor": 80}),
        (math.nan, {"min_target": 90}),
        (1, {"max_target": 0}),
        (6.1, {"max_target": 5, "floor": 6}),
    ],
)
def test_target_table_beyond_floor_exits_with_row_name(measurement, bounds):
    targets = TargetTable()
    targets.add_row("metric", measurement, **bounds)
    with pytest.raises(SystemExit, match="metric: expected"):
        targets.print_and_check()


def test_target_table_floor_without_target_raises():
    with pytest.raises(ValueError, match="floor=80 requires"):
        TargetTable().add_row("metric", 85, floor=80)


def test_run_parts_missed_target_exits_zero():
    process = run_script("85", "accuracy")
    assert process.returncode == 0
    assert "missed target" in process.stdout
    assert "latency" not in process.stdout


def test_run_parts_missed_floor_runs_remaining_parts_and_exits_nonzero():
    process = run_script("75")
    assert process.returncode == 1
    assert "latency" in process.stdout
    assert "accuracy: expected >= 80, got 75." in process.stderr


def test_scripts_that_create_target_table_check_it():
    for path in BENCHMARKS_DIRECTORY.glob("*.py"):
        calls = [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call)]
        called_names = {ast.unparse(call.func).rpartition(".")[2] for call in calls}
        assert "TargetTable" not in called_names or "print_and_check" in called_names, path.name
