"""`start.py` and the default install, on a copy of the checkout. These tests need the package index."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGED_FILES = ["pyproject.toml", "constraints.txt", ".python-version", "README.md", "start.py"]
STATEMENT = ROOT / "tests/data/readers/statements/samples/meezan_account.csv"

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Uses the POSIX layout of a virtual environment.")


def run_command(*command, **options):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.run(command, capture_output=True, encoding="utf-8", env=environment, **options)


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A checkout in which `start.py` has replaced the `.venv` of an earlier release."""
    directory = tmp_path_factory.mktemp("checkout")
    shutil.copytree(ROOT / "finguard", directory / "finguard", ignore=shutil.ignore_patterns("__pycache__"))
    for name in PACKAGED_FILES:
        shutil.copy(ROOT / name, directory)
    (directory / ".venv/torch").mkdir(parents=True)
    (directory / ".venv/installed-0123456789ab").touch()
    python = shutil.which("python3.15") or sys.executable
    process = run_command(python, directory / "start.py", "install", cwd=directory.parent)
    assert process.returncode == 0, process.stderr
    return directory


def test_start_stale_environment_is_rebuilt_without_torch(checkout):
    paths = list((checkout / ".venv").rglob("*"))
    assert not [path for path in paths if path.name == "installed-0123456789ab"]
    assert run_command(checkout / ".venv/bin/python", "-c", "import torch").returncode == 1
    assert sum(path.lstat().st_size for path in paths) < 1.5e9


def test_start_current_environment_is_not_reinstalled(checkout):
    process = run_command(sys.executable, checkout / "start.py", "--help")
    assert (process.returncode, process.stderr) == (0, "")
    assert "--no-browser" in process.stdout


@pytest.mark.real_models
def test_default_install_answers_and_categorizes(checkout):
    finguard = checkout / ".venv/bin/finguard"
    answer = json.loads(run_command(finguard, "ask", "zakat ka hisab kaise karein", "--json").stdout)
    assert "2.5%" in answer["answer"]
    lines = run_command(finguard, "categorize", STATEMENT, "--json").stdout.splitlines()
    assert [json.loads(line)["category"] for line in lines[:2]] == ["Income > Salary", "Food > Groceries"]


def test_default_install_finetune_prints_install_command(checkout):
    process = run_command(checkout / ".venv/bin/finguard", "finetune", "qa", "--method", "full")
    assert process.returncode == 1
    assert shlex.split(process.stderr.splitlines()[-1])[1:] == [
        str(checkout / "start.py"),
        "install",
        "train",
    ]
