"""Recognize bare numbers that are years. The ranges follow the current date, so they do not expire."""

import re
from datetime import date

_GREGORIAN_YEAR_PATTERN = re.compile(r"(?:19|20)\d\d")
_HIJRI_YEAR_PATTERN = re.compile(r"1[45]\d\d")
# Heuristic lower bounds on the years that a question about current finances mentions.
_MIN_RECENT_YEAR = 2020
_MIN_HIJRI_YEAR = 1430
_HIJRI_EPOCH_YEAR = 622


def is_calendar_year(token: str, *, today: date | None = None) -> bool:
    """Return whether `token` is a year from 1900 to 2099, or a Hijri year up to the end of this decade."""
    if _GREGORIAN_YEAR_PATTERN.fullmatch(token):
        return True
    if not _HIJRI_YEAR_PATTERN.fullmatch(token):
        return False
    # The later of the Hijri years that overlap this year. 33 lunar years last about 32 solar years.
    hijri_year = ((today or date.today()).year - _HIJRI_EPOCH_YEAR) * 33 // 32 + 1
    return _MIN_HIJRI_YEAR <= int(token) <= _round_to_decade_end(hijri_year)


def is_recent_year(token: str, *, today: date | None = None) -> bool:
    """Return whether `token` is a Gregorian year from 2020 to the end of the next decade."""
    if not _GREGORIAN_YEAR_PATTERN.fullmatch(token):
        return False
    return _MIN_RECENT_YEAR <= int(token) <= _round_to_decade_end((today or date.today()).year + 10)


def _round_to_decade_end(year: int) -> int:
    return year // 10 * 10 + 9
