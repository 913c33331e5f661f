"""Sentence boundaries in complete and in streamed text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from finguard.text.sentences import iter_sentence_ends, split_sentences
from tests.support.fuzzing import generate_token_text

PROSE = generate_token_text(
    "Rs. 5", "فیس ہے", ". ", "۔", "?", "؟", " ", "\n", "1.", "No. 3", '"', ")", "e.g."
)


@given(st.text() | PROSE)
def test_split_sentences_any_text_concatenates_to_input(line):
    assert "".join(split_sentences(line)) == line


@pytest.mark.parametrize(
    "sentences",
    [
        ["The fee is Rs. 35, i.e. 2.5%. ", "See No. 4. ", "Is it due? ", "No. ", "It is free."],
        ["شرح ۲۔۵ فیصد ہے۔", "کب لگتی ہے؟ ", "ہر سال۔"],
        ["1. Bring your CNIC. ", 'Say "stop." ', "Leave."],
    ],
)
def test_split_sentences_abbreviations_and_decimals_are_not_boundaries(sentences):
    assert split_sentences("".join(sentences)) == sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["The fee is Rs. 2.5 lakh [1].", " See https://a.example/b?c؟d.", "\n2. Pay it."],
        ["شرح ۲۔۵ فیصد ہے۔کب لگتی ہے؟", " ہر سال۔"],
    ],
)
def test_iter_sentence_ends_streamed_text_never_splits_number_or_url(sentences):
    text = "".join(sentences) + " "
    received = []
    start = 0
    for length in range(len(text) + 1):
        for end in iter_sentence_ends(text[:length], start):
            received.append(text[start:end])
            start = end
    assert received == sentences
