"""Random vectors for the retrieval tests."""

import numpy as np
from hypothesis import strategies as st

SEEDS = st.integers(0, 2**32 - 1)


def generate_unit_vectors(seed, count, dimension_count=8):
    vectors = np.random.default_rng(seed).normal(size=(count, dimension_count)).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
