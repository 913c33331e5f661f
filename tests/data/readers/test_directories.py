"""Adding a directory as one source."""

import pytest

from finguard.data.readers.sources import read_source
from finguard.errors import InputError

from .documents.pdf_builder import build_encrypted_pdf, build_pdf, draw_text


@pytest.fixture
def directory(write, tmp_path):
    write("bank/cards/terms.pdf", build_pdf(b"", draw_text("A lost card is replaced for Rs 950.")))
    write("bank/loans/terms.md", "# Loans\n\nA late instalment costs Rs 850.")
    write("bank/faq.csv", [{"question": "When are you open?", "answer": "Nine to five."}])
    for name in (".draft.md", "~$terms.docx", ".git/notes.txt"):
        write(f"bank/{name}", "Never read.")
    return tmp_path / "bank"


def get_answers_by_source(knowledge_base):
    return {entry.source: entry.get_answer("en") for entry in knowledge_base.list_entries()}


def test_add_directory_hits_cite_relative_path_and_page(kb, directory):
    added = kb.add(directory)
    assert (added.source, added.entries, added.skipped) == ("bank", 3, ())
    citations = [
        kb.search(query)[0].citation for query in ("lost card", "late instalment", "when are you open")
    ]
    assert citations == ["cards/terms.pdf, p. 2", "loans/terms.md", "faq.csv"]
    assert kb.remove(directory).entries == 3
    assert kb.sources() == []


def test_add_directory_again_applies_edits_and_deletions(kb, directory, write):
    kb.add(directory)
    assert kb.add(f"{directory}/").status == "unchanged"
    write("bank/loans/terms.md", "Loans have ended.")
    (directory / "cards/terms.pdf").unlink()
    assert kb.add(directory).status == "replaced"
    assert get_answers_by_source(kb) == {"faq.csv": "Nine to five.", "loans/terms.md": "Loans have ended."}


def test_add_directory_unreadable_file_keeps_entries_until_deleted(kb, directory, write):
    kb.add(directory)
    original_answers = get_answers_by_source(kb)
    path = write("bank/cards/terms.pdf", build_encrypted_pdf())
    added = kb.add(directory)
    assert (added.status, get_answers_by_source(kb)) == ("unchanged", original_answers)
    assert added.skipped[0].startswith("cards/terms.pdf is encrypted")
    path.unlink()
    kb.add(directory)
    assert "cards/terms.pdf" not in get_answers_by_source(kb)


def test_add_command_reports_skipped_files_and_rows(cli, directory, write):
    write("bank/logo.png", "picture")
    write("bank/loans/more.csv", "question,answer\nFee?,\nRate?,Ten percent\n")
    (directory / "broken.md").symlink_to(directory / "absent")
    (directory / "loop").symlink_to(directory)
    result = cli("add", directory, "-c", "mine")
    assert (result.code, result.out) == (0, "bank: added, 4 entries\n")
    for message in (
        "logo.png has an unknown",
        "loans/more.csv, line 2: no answer",
        "broken.md: cannot",
        "loop: not",
    ):
        assert f"Left out {message}" in result.err


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.json", "a.xlsx", "a.docx", "a.pdf", "a.md"])
def test_read_source_nested_unreadable_file_is_reported_by_relative_path(directory, write, name):
    write(f"bank/cards/{name}", "\ufffd\ufffd")
    [message] = read_source(directory).skipped
    assert message.startswith(f"cards/{name}")
    assert str(directory) not in message


def test_read_source_no_readable_file_raises_with_causes(write):
    with pytest.raises(InputError, match=r"no readable(.|\n)*a.pdf is encrypted"):
        read_source(write("bank/a.pdf", build_encrypted_pdf()).parent)
