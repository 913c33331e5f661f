"""Invert the Unicode bidirectional algorithm: convert glyphs from visual order to logical order."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

# Each glyph gets a one-character class, so that regular expressions can find the runs: R is right to left,
# L left to right, D a digit, "," a number separator, "%" a number terminator, "-" a sign or hyphen,
# m a nonspacing mark, and a space is neutral.
_CLASSES = {"R": "R", "AL": "R", "L": "L", "EN": "D", "AN": "D", "CS": ",", "ET": "%", "ES": "-"}
_CLASS_PRIORITY = "RLD,%-"
_LATIN_RUN = r"D*L(?:[^R]*[LD])?%?"
_LTR_RUN = re.compile(rf"{_LATIN_RUN}|D+(?:,D+)*%?|.")
# Before the first Urdu letter, a hyphen joins numbers into one run. After it, 10-20 is displayed as 20-10.
_INITIAL_LTR_RUN = re.compile(rf"{_LATIN_RUN}|D+(?:[,-]D+)*%?|.")
_RTL_RUN = re.compile(r"m*R(?:[^L]*R)?|m+|.")
_MIRRORED_OPENING_BRACKET = re.compile(r"(?<!\S)[)\]](?=\w)")
_MIRRORED_CLOSING_BRACKET = re.compile(r"(?<=\S)[(\[](?!\w)")
_BRACKET_MIRRORS = str.maketrans("()[]", ")(][")


@lru_cache(maxsize=4096)
def get_bidi_class(glyph_text: str) -> str:
    """Return the one-character class of a glyph, which may contain several characters."""
    unicode_classes = [
        unicodedata.bidirectional(character) for character in glyph_text if not character.isspace()
    ]
    classes = [_CLASSES[name] for name in unicode_classes if name in _CLASSES]
    return min(classes, key=_CLASS_PRIORITY.index, default="m" if "NSM" in unicode_classes else " ")


def is_right_to_left(glyph_texts: Sequence[str]) -> bool:
    """Return whether the base direction is right to left.

    Urdu letters count three times: Urdu borrows English words but seldom the reverse, and has shorter words.
    """
    classes = [*map(get_bidi_class, glyph_texts)]
    return 3 * classes.count("R") > classes.count("L")


def restore_logical_order(
    glyph_texts: Sequence[str], *, right_to_left: bool, starts_paragraph: bool = True
) -> str:
    """Return the text of one line, whose `glyph_texts` are ordered from left to right."""
    classes = "".join(map(get_bidi_class, glyph_texts))
    if "R" not in classes:
        return "".join(glyph_texts)
    if not right_to_left:
        return "".join(
            restore_logical_order(
                glyph_texts[run.start() : run.end()], right_to_left=True, starts_paragraph=False
            )
            for run in _RTL_RUN.finditer(classes)
        )
    initial_index = classes.rindex("R") + 1 if starts_paragraph else len(classes)
    runs = [*_LTR_RUN.finditer(classes, 0, initial_index), *_INITIAL_LTR_RUN.finditer(classes, initial_index)]
    text = "".join("".join(glyph_texts[run.start() : run.end()]) for run in reversed(runs))
    # Some PDF producers store a bracket's logical character, and others its mirrored one.
    for pattern in (_MIRRORED_OPENING_BRACKET, _MIRRORED_CLOSING_BRACKET):
        text = pattern.sub(lambda match: match[0].translate(_BRACKET_MIRRORS), text)
    return text
