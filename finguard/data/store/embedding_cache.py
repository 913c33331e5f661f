"""The cache of vectors, keyed by encoder fingerprint and text hash."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from itertools import batched

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, delete, select

from finguard.data.store.bulk_insert import Row, batch_rows
from finguard.data.store.schema import vectors
from finguard.data.store.store import Store

TEXT_HASH_BYTES = 32
_STORED_DTYPE = "<f2"
_MAX_HASHES_PER_STATEMENT = 500
_SCAN_BATCH_ROWS = 10_000


class EmbeddingCache:
    """Vectors in float16. All collections share them."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def load_vectors(self, fingerprint: str, texts: Sequence[str]) -> dict[str, NDArray[np.float16]]:
        """Return the vector of each text that is cached for the encoder `fingerprint`."""
        texts_by_hash = {_hash_text(text): text for text in texts}
        query = select(vectors.c.text_hash, vectors.c.vector).where(vectors.c.encoder == fingerprint)
        cached_vectors = {}
        with self._store.begin_transaction() as connection:
            for hashes in batched(texts_by_hash, _MAX_HASHES_PER_STATEMENT, strict=False):
                for text_hash, vector in connection.execute(query.where(vectors.c.text_hash.in_(hashes))):
                    cached_vectors[texts_by_hash[text_hash]] = np.frombuffer(vector, _STORED_DTYPE)
        return cached_vectors

    def save_vectors(self, fingerprint: str, vectors_by_text: Mapping[str, NDArray[np.float16]]) -> None:
        """Cache vectors of the encoder `fingerprint`."""
        rows = (
            {
                "encoder": fingerprint,
                "text_hash": _hash_text(text),
                "vector": vector.astype(_STORED_DTYPE).tobytes(),
            }
            for text, vector in vectors_by_text.items()
        )
        with self._store.begin_transaction(write=True) as connection:
            self.insert_rows(connection, rows)

    def insert_rows(self, connection: Connection, rows: Iterable[Row]) -> None:
        """Insert the rows that are not cached yet, in the caller's write transaction."""
        for batch in batch_rows(rows):
            connection.execute(self._store.database.insert_or_ignore(vectors), batch)

    def load_text_hashes(self) -> dict[str, NDArray[np.uint8]]:
        """Return the hashes of all cached texts by encoder fingerprint, one hash per array row."""
        query = select(vectors.c.encoder, vectors.c.text_hash).execution_options(yield_per=_SCAN_BATCH_ROWS)
        buffers: dict[str, bytearray] = {}
        with self._store.begin_transaction() as connection:
            for fingerprint, text_hash in connection.execute(query):
                buffers.setdefault(fingerprint, bytearray()).extend(text_hash)
        return {
            fingerprint: np.frombuffer(buffer, np.uint8).reshape(-1, TEXT_HASH_BYTES)
            for fingerprint, buffer in buffers.items()
        }

    def delete_vectors(self, connection: Connection, fingerprint: str, text_hashes: Iterable[bytes]) -> None:
        """Delete vectors of the encoder `fingerprint`, in the caller's write transaction."""
        statement = delete(vectors).where(vectors.c.encoder == fingerprint)
        for hashes in batched(text_hashes, _MAX_HASHES_PER_STATEMENT, strict=False):
            connection.execute(statement.where(vectors.c.text_hash.in_(hashes)))


def _hash_text(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
