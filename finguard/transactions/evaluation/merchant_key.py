"""The evaluator's fixed definition of "the same merchant".

It is cruder than `parse_descriptor` and independent of it, so that a change to the parser cannot move
the slices on which that change is evaluated.
"""

import re
from functools import lru_cache
from itertools import takewhile

_STARRED_PROCESSORS = ("PP", "IN", "TST", "CRV", "WPY", "BB", "FS", "DRI", "INT", "PY", "LS")
_BARE_PROCESSORS = ("SQ", "SP", "IZ", "ZTL", "PAYPAL", "SUMUP")
_LEGAL_WORDS = ("INC", "LLC", "LTD", "THE", "CO", "CORP")
_PROCESSOR_PREFIX = re.compile(
    rf"^(?:(?:{'|'.join(_STARRED_PROCESSORS + _BARE_PROCESSORS)})\s*\*|(?:{'|'.join(_BARE_PROCESSORS)})\b)\s*"
)
_SUFFIX_OR_PUNCTUATION = re.compile(r"[#*].*|[^A-Z0-9 ]")
_NUMBER_SUFFIX = re.compile(r"(?<=[A-Z]{3})\d.*")
_CACHE_SIZE = 200_000


@lru_cache(maxsize=_CACHE_SIZE)
def get_reference_merchant_key(descriptor: str) -> str:
    """Join the words after one processor prefix, up to a `#`, a `*` or a number, without legal words."""
    text = _PROCESSOR_PREFIX.sub("", descriptor.upper().strip())
    first_word, *later_words = _SUFFIX_OR_PUNCTUATION.sub("", text).split() or [""]
    words = (first_word, *takewhile(str.isalpha, later_words))
    return _NUMBER_SUFFIX.sub("", "".join(word for word in words if word not in _LEGAL_WORDS)) or text
