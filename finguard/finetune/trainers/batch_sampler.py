"""A batch sampler for in-batch negatives, where two rows with one label would be false negatives."""

import math
from collections.abc import Iterator, Sequence

import numpy as np


class DistinctLabelBatchSampler:
    """Yields every row index once per epoch, in batches whose rows have distinct labels.

    There are at least as many batches as the most frequent label has rows, so with few or skewed labels
    they are smaller than `max_batch_size`. Their sizes differ by at most one.
    """

    # On several GPUs, accelerate would drop the batches that are smaller than a declared size.
    batch_size = None

    def __init__(
        self, labels: Sequence[str], max_batch_size: int, *, seed: int, drop_last: bool = False
    ) -> None:
        self.drop_last = drop_last  # Read by accelerate, to give every GPU the same number of batches.
        self._seed = seed
        self._epoch = 0
        rows_by_label: dict[str, list[int]] = {}
        for row_index, label in enumerate(labels):
            rows_by_label.setdefault(label, []).append(row_index)
        self._label_groups = list(rows_by_label.values())
        max_label_count = max(map(len, self._label_groups), default=0)
        self._batch_count = max(math.ceil(len(labels) / max_batch_size), max_label_count)

    def set_epoch(self, epoch: int) -> None:
        """Select the shuffle. The trainer calls this before each epoch."""
        self._epoch = epoch

    def __len__(self) -> int:
        return self._batch_count

    def __iter__(self) -> Iterator[list[int]]:
        rng = np.random.default_rng([self._seed, self._epoch])
        batches: list[list[int]] = [[] for _ in range(self._batch_count)]
        batch_sizes = np.zeros(self._batch_count)
        for group_index in rng.permutation(len(self._label_groups)):
            row_indices = self._label_groups[group_index]
            # One row goes to each of the smallest batches. The noise breaks ties.
            priorities = batch_sizes + rng.random(self._batch_count)
            batch_indices = np.argpartition(priorities, len(row_indices) - 1)[: len(row_indices)]
            batch_sizes[batch_indices] += 1
            for batch_index, row_index in zip(rng.permutation(batch_indices), row_indices, strict=True):
                batches[batch_index].append(row_index)
        return iter(batches)
