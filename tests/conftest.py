"""Shared fixtures. Each test has its own store, and runs stub models unless it is marked `real_models`."""

import csv
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import hypothesis
import pytest

from finguard import KnowledgeBase, Settings
from finguard.cli import main
from finguard.models.onnx_runtime import OnnxEncoder
from tests.support.stub_models import REAL_MODELS, write_stub_models

pytest_plugins = ["tests.support.llm_stub", "tests.support.postgres_server"]

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=200,
    deadline=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _default_settings(tmp_path_factory):
    """Not even a session fixture sees the developer's own store or settings."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("FINGUARD_") and name != "FINGUARD_CACHE":
                patch.delenv(name)
        patch.setenv("FINGUARD_HOME", str(tmp_path_factory.mktemp("home")))
        for name, directory in write_stub_models(tmp_path_factory.mktemp("models")).items():
            patch.setenv(f"FINGUARD_{name.upper()}", directory)
        yield


@pytest.fixture(autouse=True)
def _real_models(request, monkeypatch):
    """Select the default models for a test that is marked `real_models` or uses `built_in_home`."""
    if request.node.get_closest_marker("real_models") or "built_in_home" in request.fixturenames:
        for name in REAL_MODELS:
            monkeypatch.delenv(f"FINGUARD_{name.upper()}")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """This test's `FINGUARD_HOME`, not yet created."""
    monkeypatch.setenv("FINGUARD_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def kb(home):
    """The empty collection `mine`."""
    return KnowledgeBase("mine")


@pytest.fixture(scope="session")
def built_in_home(tmp_path_factory):
    """A home with the built-in entries indexed. Tests share it, so they must not change it."""
    directory = tmp_path_factory.mktemp("built-in")
    KnowledgeBase(settings=Settings(home=directory, **REAL_MODELS)).warm_up()
    return directory


@pytest.fixture
def default_kb(home, built_in_home):
    """The default collection, in this test's own copy of the indexed home. Request it before `kb`."""
    shutil.copytree(built_in_home, home)
    return KnowledgeBase()


@pytest.fixture
def without_train_extra(monkeypatch):
    """Make torch and the rest of the train extra unimportable in child processes."""
    directory = Path(__file__).parent / "support/without_train_extra"
    monkeypatch.setenv("PYTHONPATH", str(directory), prepend=os.pathsep)


@pytest.fixture
def embedded(monkeypatch):
    """Every text that the encoder reads."""
    texts = []
    encode = OnnxEncoder.encode
    monkeypatch.setattr(OnnxEncoder, "encode", lambda self, batch: texts.extend(batch) or encode(self, batch))
    return texts


@pytest.fixture
def write(tmp_path):
    """`write("faq.csv", rows)` saves dicts in the format that the name gives, or text as it is."""

    def write_file(name, rows):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(rows, str | bytes):
            path.write_bytes(rows.encode() if isinstance(rows, str) else rows)
            return path
        columns = list(dict.fromkeys(column for row in rows for column in row))
        table = [columns, *([row.get(column) for column in columns] for row in rows)]
        if path.suffix == ".xlsx":
            from openpyxl import Workbook

            workbook = Workbook()
            for cells in table:
                workbook.active.append(cells)
            workbook.save(path)
        elif path.suffix == ".csv":
            with path.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows(table)
        else:
            values = [rows] if path.suffix == ".json" else rows
            path.write_text(
                "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values), "utf-8"
            )
        return path

    return write_file


@dataclass(frozen=True)
class CommandResult:
    code: int
    out: str
    err: str

    @property
    def lines(self):
        """Standard output as JSON Lines. Anything else there fails the test."""
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(monkeypatch, capfd):
    """`cli("ask", "...")` runs the command in this process, where the models are already loaded.

    What would be a traceback for the user is an exception in the test.
    """

    def run_in_process(*arguments):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["finguard", *map(str, arguments)])
        with pytest.raises(SystemExit) as raised:
            main()
        return CommandResult(raised.value.code or 0, *capfd.readouterr())

    return run_in_process


@pytest.fixture
def cli_process():
    """As `cli`, in a process of its own. Keyword arguments are environment variables."""

    def run_in_subprocess(*arguments, **environment):
        command = [sys.executable, "-m", "finguard", *map(str, arguments)]
        process = subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | environment)
        assert "Traceback" not in process.stderr, process.stderr
        return CommandResult(process.returncode, process.stdout, process.stderr)

    return run_in_subprocess
