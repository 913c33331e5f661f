"""Select held-out transactions, slice them by merchant frequency, and mark predictions as correct."""

import datetime
from collections import Counter
from collections.abc import Sequence

import numpy as np

from finguard.common.arrays import BoolArray
from finguard.data.transactions import Transaction
from finguard.errors import InputError
from finguard.transactions.descriptors import normalize_category
from finguard.transactions.evaluation.merchant_key import get_reference_merchant_key

_MIN_ROW_COUNT = 10
_TRAIN_FRACTION = 0.8
_MIN_TRAIN_FRACTION = 0.5
# The inclusive range of a merchant's row count in the history. The keys are public metric names.
_FREQUENCY_RANGES = {
    "seen_never": (0, 0),
    "seen_once": (1, 1),
    "seen_2_to_5": (2, 5),
    "seen_6_or_more": (6, np.inf),
    "seen_before": (1, np.inf),
}


def split_by_time(rows: Sequence[Transaction]) -> tuple[list[Transaction], list[Transaction]]:
    """Return the training rows and the test rows, which are about the latest fifth.

    The split is at a day boundary if that leaves half of the rows for training. Undated rows are split
    by their input order.
    """
    if len(rows) < _MIN_ROW_COUNT:
        raise InputError(
            f"A held-out split needs at least {_MIN_ROW_COUNT} labelled rows, got {len(rows)}. "
            "Learn a history, or pass one.",
            code="too_few_rows",
            row_count=len(rows),
            min_row_count=_MIN_ROW_COUNT,
        )
    sorted_rows = sorted(rows, key=lambda row: row.date or datetime.date.min)
    split_index = int(_TRAIN_FRACTION * len(rows))
    if split_date := sorted_rows[split_index].date:
        day_start_index = [row.date for row in sorted_rows].index(split_date)
        if day_start_index >= _MIN_TRAIN_FRACTION * len(rows):
            split_index = day_start_index
    return sorted_rows[:split_index], sorted_rows[split_index:]


def compute_correct_mask(categories: Sequence[str], rows: Sequence[Transaction]) -> BoolArray:
    """Return whether each predicted category is a spelling of its row's category."""
    keys = {name: normalize_category(name or "") for name in {*categories, *(row.category for row in rows)}}
    return np.array([keys[name] == keys[row.category] for name, row in zip(categories, rows, strict=True)])


def compute_frequency_slices(
    history: Sequence[Transaction], test_rows: Sequence[Transaction]
) -> dict[str, BoolArray]:
    """Return masks over `test_rows` by the number of rows that their merchant has in `history`.

    `new_merchants` has only the first row of each unseen merchant, because a few chains have most such rows.
    """
    history_counts = Counter(get_reference_merchant_key(row.descriptor) for row in history)
    keys = [get_reference_merchant_key(row.descriptor) for row in test_rows]
    row_counts = np.array([history_counts[key] for key in keys])
    _, first_indices = np.unique(keys, return_index=True)
    is_first_row = np.zeros(len(test_rows), bool)
    is_first_row[first_indices] = True
    slices = {
        name: (min_count <= row_counts) & (row_counts <= max_count)
        for name, (min_count, max_count) in _FREQUENCY_RANGES.items()
    }
    return slices | {"new_merchants": is_first_row & (row_counts == 0)}
