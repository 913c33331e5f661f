"""Embed each text once per encoder, by caching the vectors in the store."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import batched
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from finguard.common.progress import create_progress_bar
from finguard.data.store.database import StoreNotWritableError
from finguard.data.store.embedding_cache import EmbeddingCache
from finguard.data.store.store import Store
from finguard.models.bundled_vectors import load_bundled_vectors
from finguard.models.protocols import TextEncoder

_BATCH_TEXT_COUNT = 128  # An interrupted run loses at most one batch.


def embed_with_cache(
    texts: Sequence[str], encoder: TextEncoder, store: Store, dtype: DTypeLike = np.float32
) -> NDArray[Any]:
    """Return the vector of each prompted text, embedding those that are neither bundled nor cached.

    New vectors are also rounded to float16, so that a rebuilt index equals the first. They are cached
    unless the store is read-only or full, and remain until an erasure finds no reference to them.
    """
    cache = EmbeddingCache(store)
    vectors = load_bundled_vectors(encoder.fingerprint, texts)
    vectors |= cache.load_vectors(encoder.fingerprint, [text for text in texts if text not in vectors])
    missing_texts = sorted(set(texts) - vectors.keys(), key=len)
    with create_progress_bar("Indexing", sum(map(len, missing_texts)), "char") as progress_bar:
        for batch in map(list, batched(missing_texts, _BATCH_TEXT_COUNT, strict=False)):
            new_vectors = dict(zip(batch, encoder.encode(batch).astype(np.float16), strict=True))
            with suppress(StoreNotWritableError):
                cache.save_vectors(encoder.fingerprint, new_vectors)
            vectors |= new_vectors
            progress_bar.update(sum(map(len, batch)))
    return np.array([vectors[text] for text in texts], dtype)
