"""Sentence boundary detection for Urdu, Roman Urdu and English."""

import re
from collections.abc import Iterator
from itertools import pairwise

# Urdu typists often omit the space after a full stop, and use the same character as a decimal point.
_TERMINATOR = re.compile(r"""(?:[.!?](?=["'”’)]{0,3}\s)|؟|(?<!\d)۔|۔(?!\d))[۔؟!"'”’)]*(?P<space>\s*)""")
# Abbreviations, initials and the number of a list item.
_NON_TERMINAL_SUFFIX = re.compile(
    r"(?:\b(?:rs|re|mrs?|ms|dr|st|vs|pvt|ltd|co|approx|sec|(?-i:[A-Z])|(?:[a-z]\.)+[a-z])\.|^\(?\d{1,3}[.۔])$",
    re.IGNORECASE,
)
_ABBREVIATION_BEFORE_NUMBER = re.compile(
    r"\b(?:no|p|art|max|min|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\.\s+\d", re.IGNORECASE
)
_LOOKBEHIND_CHARACTERS = 12


def split_sentences(line: str) -> list[str]:
    """Split `line` into sentences. Each keeps its trailing whitespace, so they concatenate to `line`."""
    offsets = [0, *(terminator.end() for terminator in _iter_terminators(line, 0)), len(line)]
    return [line[start:end] for start, end in pairwise(offsets) if start < end]


def iter_sentence_ends(text: str, start: int = 0) -> Iterator[int]:
    """Yield the offset after the final punctuation of each complete sentence in a growing `text`.

    Only a terminator that whitespace follows counts. Any other one could turn out to be inside a
    number or a URL when more text arrives.

    Args:
        text: The text that a stream has delivered so far.
        start: 0, or an offset that an earlier call yielded.
    """
    sentence_start = len(text) - len(text[start:].lstrip())
    for terminator in _iter_terminators(text, sentence_start):
        if terminator["space"]:
            yield terminator.start("space")


def _iter_terminators(text: str, start: int) -> Iterator[re.Match[str]]:
    number_offsets = {match.end() - 1 for match in _ABBREVIATION_BEFORE_NUMBER.finditer(text, start)}
    for terminator in _TERMINATOR.finditer(text, start):
        suffix = text[max(start, terminator.start() - _LOOKBEHIND_CHARACTERS) : terminator.start() + 1]
        if terminator.end() not in number_offsets and not _NON_TERMINAL_SUFFIX.search(suffix):
            yield terminator
            start = terminator.end()
