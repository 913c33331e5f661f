"""The transaction commands, from the command line."""

import pytest

from finguard.transactions.taxonomy import load_taxonomy
from tests.transactions.histories import PREDICTION_COLUMNS, SAMPLES_DIRECTORY

CARD_STATEMENT = SAMPLES_DIRECTORY / "chase_card.csv"


def test_commands_from_learn_to_forget_share_one_collection(empty_categorizer, cli, write):
    def run_command(*arguments):
        result = cli(*arguments, "-c", "mine")
        assert result.code == 0, result.err
        return result

    path = write("s.csv", "When;Who;Cost;Kind\n01/02/26;TEA HUT;1.250;Snacks\n02/02/26;PUMP 12;40;Fuel\n")
    options = ["--descriptor-column", "Who", "--date-column", "When", "--amount-column", "Cost"]
    options += ["--date-order", "mdy", "--decimal", ","]
    assert "2 added" in run_command("learn", path, *options, "--category-column", "Kind").out
    record, _ = run_command("categorize", path, *options, "--json").lines
    assert record.keys() >= {"date", "descriptor", "amount", "evidence", *PREDICTION_COLUMNS}
    assert (record["date"], record["amount"], record["category"]) == ("2026-01-02", 1250, "Snacks")
    hits = run_command("lookup", "SQ *PUMP", "-k", 9, "--json").lines
    assert [hit["category"] for hit in hits] == ["Fuel", "Snacks"]

    run_command("correct", "TEA HUT", "چائے")
    assert "چائے" in run_command("categorize", path, *options).out
    assert "چائے" in run_command("lookup", "TEA HUT").out

    assert cli("forget", "-c", "mine").code == 1
    assert run_command("forget", "--yes", "--json").lines == [{"deleted": 3}]
    assert empty_categorizer.categorize(["TEA HUT"])[0].category in load_taxonomy()


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["categorize", SAMPLES_DIRECTORY / "missing.csv"], "Cannot read"),
        (["categorize", SAMPLES_DIRECTORY], "is a directory"),
        (["categorize", SAMPLES_DIRECTORY / "empty.csv"], "is empty"),
        (["categorize", SAMPLES_DIRECTORY / "ambiguous_dates.csv"], "--date-order"),
        (["categorize", SAMPLES_DIRECTORY / "no_descriptor_column.csv"], "--descriptor-column"),
        (["categorize", CARD_STATEMENT, "--precision", "95"], "such as 0.95, got 95"),
        (["categorize", CARD_STATEMENT, "--date-order", "us"], "dmy, mdy or ymd"),
        (["categorize", CARD_STATEMENT, "-o", "out.pdf"], ".csv, .xlsx, .jsonl"),
        (["categorize", CARD_STATEMENT, "-o", SAMPLES_DIRECTORY / "missing" / "out.csv"], "Cannot write"),
        (["learn", SAMPLES_DIRECTORY / "meezan_account.csv"], "--category-column"),
        (["lookup", " "], "descriptor is empty"),
        (["correct", "TEA HUT", ""], "category is empty"),
        (["eval", "transactions"], "at least 10 labelled rows"),
        (["eval", "transactions", "--min", "accuracy=high"], "METRIC=VALUE"),
    ],
)
def test_command_with_invalid_input_reports_cause(cli, arguments, expected_message):
    result = cli(*arguments, "--json")
    assert (result.code, result.out) == (1, "")
    assert expected_message in result.err
