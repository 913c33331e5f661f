"""Limit the character code ranges of a PDF's fonts.

pdfminer expands each range into a dict, so one line of a font can request four billion items. It has no
hook for this, but every such loop in two of its modules calls `range`, which can be shadowed.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pdfminer import cmapdb, pdffont

from finguard.errors import InputError

MAX_CODE_COUNT = 10_000_000

_remaining_code_count: ContextVar[int | None] = ContextVar("remaining_code_count", default=None)
_patch_lock = threading.Lock()
_active_context_count = 0


@contextmanager
def limit_font_ranges() -> Iterator[None]:
    """Make pdfminer raise `InputError` in this context once fonts have defined `MAX_CODE_COUNT` codes.

    pdfminer is patched only while some thread is inside this context, and other threads are not limited.
    """
    _update_patch(+1)
    try:
        with _remaining_code_count.set(MAX_CODE_COUNT):
            yield
    finally:
        _update_patch(-1)


def _update_patch(context_count_change: int) -> None:
    global _active_context_count
    with _patch_lock:
        _active_context_count += context_count_change
        for module in (cmapdb, pdffont):
            if _active_context_count:
                vars(module)["range"] = _create_counted_range
            else:
                del vars(module)["range"]


def _create_counted_range(*arguments: int) -> range:
    codes = range(*arguments)
    remaining_count = _remaining_code_count.get()
    if remaining_count is not None:
        if codes[remaining_count:]:  # `len` would overflow for a huge range.
            raise InputError(
                f"the fonts define more than {MAX_CODE_COUNT:,} characters",
                code="font_too_large",
                limit=MAX_CODE_COUNT,
            )
        _remaining_code_count.set(remaining_count - len(codes))
    return codes
