"""Decoding and decompressing files."""

import gzip

import pytest

from finguard.data.readers import files
from finguard.data.readers.files import InputFile
from finguard.data.readers.sources import read_source
from finguard.errors import InputError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("offset", range(4))
def test_read_text_block_boundary_preserves_characters_and_newlines(write, monkeypatch, encoding, offset):
    monkeypatch.setattr(files, "BLOCK_BYTES", 16)
    monkeypatch.setattr(files, "ENCODING_SAMPLE_BYTES", 64)
    text = "x" * offset + "زکوٰۃ 😀 and tea\r\n" * 40
    assert InputFile.from_path(write("a.txt", text.encode(encoding))).read_text() == text


def test_read_source_size_limit_applies_after_decompression(write, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 2**20)
    with pytest.raises(InputError, match="more than 1 MB"):
        read_source(write("faq.csv.gz", gzip.compress(b"text\n" + b"row\n" * 2**19)))


@pytest.mark.parametrize(
    ("name", "message"),
    [("absent.csv", "No such file"), ("~$faq.xlsx", "No such file"), (".", "is a directory")],
)
def test_read_source_path_without_file_raises(monkeypatch, tmp_path, name, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        read_source(name)
