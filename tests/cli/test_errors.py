"""Error messages, warnings and exit codes."""

import logging
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from finguard import KnowledgeBase
from finguard.errors import InputError

OUTPUT_COMMANDS = [["--help"], ["ask", "5 lakh par kitni zakat?", "-c", "new"]]


def run_with_stdout(arguments, stdout):
    command = [sys.executable, "-m", "finguard", *arguments]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "expected_code", "expected_message"),
    [
        (["ask", ""], 1, "empty"),
        (["search", "  "], 1, "empty"),
        (["ask", "zakat " * 1000], 1, "Shorten it"),
        (["ask"], 1, "either a query or --queries"),
        (["search", "fee", "--queries", "bad.jsonl"], 1, "either a query or --queries"),
        (["search", "--queries", "bad.jsonl"], 1, "line 2: not valid JSON"),
        (["ask", "--queries", "absent.jsonl"], 1, "No such file"),
        (["search", "fee", "--filter", "cards"], 1, "FIELD=VALUE"),
        (["add", "bad.jsonl"], 1, "line 2: not valid JSON"),
        (["add", "absent.csv"], 1, "No such file"),
        (["remove", "absent.csv"], 1, "no source"),
        (["list", "-c", "a/b"], 1, "not a collection name"),
        (["forget"], 1, "--yes"),
        (["finetune", "qa", "--confusable", "Cafes"], 1, "two categories"),
        (["eval", "qa", "bad.jsonl", "--min", "mrr=2"], 1, "METRIC=VALUE"),
        (["search", "fee", "-k", "0"], 2, "Invalid value"),
        (["finetune", "ledger"], 2, "Invalid value"),
        (["list", "--blocks"], 2, "No such option"),
        (["lookup"], 2, "Missing argument"),
    ],
)
def test_invalid_input_prints_message_and_fails(
    cli, write, monkeypatch, arguments, expected_code, expected_message
):
    monkeypatch.chdir(write("bad.jsonl", '{"text": "fee"}\n{oops}\n').parent)
    result = cli(*arguments, "--json")
    assert (result.code, result.out) == (expected_code, "")
    assert expected_message in result.err


@pytest.mark.parametrize(
    ("arguments", "expected_flag"),
    [
        ("finetune qa --undo --no-activate", "--no-activate"),
        ("finetune qa --undo --seed 0", "--seed"),
        ("finetune transactions --queries judged.csv", "--queries"),
        ("correct SHOP Food --undo", "CATEGORY"),
        ("declined --clear --limit 50", "--limit"),
        ("eval transactions --date-order dmy", "--date-order"),
    ],
)
def test_inapplicable_option_is_rejected(cli, arguments, expected_flag):
    result = cli(*arguments.split(), "-c", "new")
    assert result.code == 1
    assert result.err.startswith(f"Error: {expected_flag} has no effect")


@pytest.mark.parametrize(
    ("arguments", "expected_flag"),
    [
        ("finetune qa --blocks 1", "--blocks"),
        ("finetune qa --batch-size 32", "--batch-size"),
        ("finetune transactions --method full --blocks 0", "--blocks"),
        ("finetune transactions --no-mined", "--no-mined"),
        ("finetune transactions --pairs 100", "--pairs"),
        ("finetune transactions --confusable A=B", "--confusable"),
    ],
)
def test_finetune_unused_hyperparameter_warns(cli, arguments, expected_flag):
    result = cli(*arguments.split(), "-c", "new")
    assert result.err.startswith(f"Warning: {expected_flag} has no effect")


@pytest.mark.parametrize(("command", "method_name"), [(["list"], "sources"), (["add", "faq.csv"], "add")])
def test_error_options_name_only_flags_of_running_command(cli, monkeypatch, command, method_name):
    def raise_error(*_):
        raise InputError("Failed.", code="test", options=("date_order", "collection", "descriptor"))

    monkeypatch.setattr(KnowledgeBase, method_name, raise_error)
    assert cli(*command, "-c", "new").err == "Error: Failed. See --collection.\n"


def test_logger_warning_is_printed_once_on_stderr(cli, monkeypatch):
    def log_warning(_):
        logging.getLogger("finguard.retrieval").warning("The index is read-only.")
        return []

    monkeypatch.setattr(KnowledgeBase, "sources", log_warning)
    for _ in range(2):
        result = cli("list", "-c", "new")
        assert result.out == ""
        assert result.err.count("Warning: The index is read-only.\n") == 1


def test_invalid_setting_names_variable(cli, monkeypatch):
    monkeypatch.setenv("FINGUARD_MIN_CONFIDENCE", "high")
    result = cli("list")
    assert (result.code, result.out) == (1, "")
    assert "FINGUARD_MIN_CONFIDENCE" in result.err


def test_serve_busy_port_names_flag(cli):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = cli("serve", "--port", listener.getsockname()[1], "--no-browser", "-c", "new")
    assert result.code == 1
    assert "--port" in result.err


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="The platform has no /dev/full.")
@pytest.mark.parametrize("arguments", OUTPUT_COMMANDS)
def test_stdout_on_full_disk_prints_one_error_line(arguments):
    with Path("/dev/full").open("w") as stdout:
        result = run_with_stdout(arguments, stdout)
    assert result.returncode == 1
    assert result.stderr == "Error: Cannot write the output: No space left on device.\n"


@pytest.mark.parametrize("arguments", OUTPUT_COMMANDS)
def test_stdout_on_closed_pipe_exits_quietly(arguments):
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    with os.fdopen(write_descriptor, "w") as stdout:
        result = run_with_stdout(arguments, stdout)
    assert (result.returncode, result.stderr) == (1, "")
