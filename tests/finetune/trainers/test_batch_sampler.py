"""Batches for in-batch negatives."""

import math
from collections import Counter

import numpy as np
import pytest

from finguard.finetune.trainers.batch_sampler import DistinctLabelBatchSampler

ROW_COUNT = 4000
BATCH_SIZE = 32


@pytest.mark.parametrize("zipf_exponent", [0, 1, 3], ids=["uniform", "skewed", "very skewed"])
@pytest.mark.parametrize("label_count", [1, 2, 4, 10, 40, 3000])
def test_sampler_uses_every_row_once_and_keeps_labels_apart(label_count, zipf_exponent):
    weights = 1 / np.arange(1, label_count + 1) ** zipf_exponent
    labels = np.random.default_rng(0).choice(label_count, ROW_COUNT, p=weights / weights.sum()).astype(str)
    sampler = DistinctLabelBatchSampler(labels, BATCH_SIZE, seed=0)
    min_batch_count = max(math.ceil(ROW_COUNT / BATCH_SIZE), *Counter(labels).values())
    for epoch in range(2):
        sampler.set_epoch(epoch)
        batches = list(sampler)
        assert sorted(row_index for batch in batches for row_index in batch) == list(range(ROW_COUNT))
        assert all(len(set(labels[batch])) == len(batch) for batch in batches)
        assert len(sampler) == len(batches) == min_batch_count
        batch_sizes = [len(batch) for batch in batches]
        assert max(batch_sizes) <= min(BATCH_SIZE, min(batch_sizes) + 1)


def test_sampler_order_depends_only_on_seed_and_epoch():
    def list_batches(seed, epoch):
        sampler = DistinctLabelBatchSampler([str(index % 10) for index in range(100)], 5, seed=seed)
        sampler.set_epoch(epoch)
        return list(sampler)

    assert list_batches(0, 0) == list_batches(0, 0)
    assert list_batches(0, 0) != list_batches(1, 0)
    assert list_batches(0, 0) != list_batches(0, 1)
