"""Which entries and histories use each cached vector. Erasure deletes the vectors that nothing uses.

A reference is a pair of 64-bit keys: the hash of an entry's stored body, and the prefix of the SHA-256 of a
text that is embedded for it. It covers that text's vectors under every encoder. References are appended
in batches, one per row, so that recording a million entries updates no large index.

Each batch belongs to an owner: a source, or a collection's history. A batch is pending from the start of
an add until its commit. `verified_version` is the source digest or history revision for which a sweep
found the owner's batches to be exact.
"""

import hashlib
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, insert, literal, select, update
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from finguard.data.store.database import StoreNotWritableError
from finguard.data.store.schema import sources, vector_references

if TYPE_CHECKING:  # The store imports this module through its migrations.
    from finguard.data.store.store import Store

KEY_DTYPE = np.dtype("<u8")
REFERENCE_DTYPE = np.dtype([("entry_key", KEY_DTYPE), ("text_key", KEY_DTYPE)])
HISTORY_LOCATION = ""  # No source has an empty location.
# The `verified_version` of an empty batch that marks a source whose vectors were cached without references.
INCOMPLETE_VERSION = "incomplete"

type ReferenceArray = NDArray[np.void]


class Owner(NamedTuple):
    """A source or, with `HISTORY_LOCATION`, a collection's history."""

    collection: str
    location: str


class EntryTexts(NamedTuple):
    """An entry's source location, its stored JSON, and the prompted texts that are embedded for it."""

    location: str
    body: str
    texts: Iterable[str]


def add_entry_references(
    store: Store, collection: str, entries: Iterable[EntryTexts], *, is_pending: bool
) -> None:
    """Record the texts of analyzed `entries`. The indexer must call this before it embeds them.

    Without the record, erasure would have to analyze the entries again to keep their vectors, and would
    delete the vectors of an add in progress.

    Args:
        store: The store whose vector cache is used.
        collection: The collection that contains, or will contain, the entries.
        entries: A bounded batch of entries.
        is_pending: True if the entries are not committed yet, as before `SourceRepository.put_source`.

    Raises:
        StoreNotWritableError: Only if `is_pending`, so that an add fails before its slow part.
    """
    pairs_by_location = defaultdict[str, list[tuple[int, int]]](list)
    for location, body, texts in entries:
        entry_key = compute_entry_key(body)
        pairs_by_location[location] += [(entry_key, compute_text_key(text)) for text in texts]
    for location, pairs in pairs_by_location.items():
        owner = Owner(collection, location)
        references = np.array(pairs, REFERENCE_DTYPE)
        if is_pending:
            with store.begin_transaction(write=True) as connection:
                insert_references(connection, owner, references, pending_since=int(time.time()))
        elif store.is_migrated and not _is_recorded(store, owner, references):
            with suppress(StoreNotWritableError), store.begin_transaction(write=True) as connection:
                insert_references(connection, owner, references)


def commit_references(connection: Connection, owner: Owner) -> None:
    """End the pending state of an owner's batches, in the transaction that writes or deletes the source."""
    is_pending = vector_references.c.pending_since.is_not(None)
    statement = update(vector_references).where(_match_owner(owner), is_pending)
    connection.execute(statement.values(pending_since=None))


def mark_references_incomplete(connection: Connection, *conditions: ColumnElement[bool]) -> None:
    """Mark the matching sources as having vectors that were cached without references, as by an import."""
    markers = select(
        sources.c.collection, sources.c.location, literal(""), literal(INCOMPLETE_VERSION), literal(b"")
    )
    column_names = ["collection", "location", "checksum", "verified_version", "key_pairs"]
    connection.execute(insert(vector_references).from_select(column_names, markers.where(*conditions)))


def insert_references(
    connection: Connection,
    owner: Owner,
    references: ReferenceArray,
    *,
    verified_version: str | None = None,
    pending_since: int | None = None,
) -> None:
    """Append one batch. `pending_since` is a Unix time in seconds."""
    key_pairs = references.tobytes()
    statement = insert(vector_references).values(
        collection=owner.collection,
        location=owner.location,
        checksum=xxh3_64_hexdigest(key_pairs),
        verified_version=verified_version,
        pending_since=pending_since,
        key_pairs=key_pairs,
    )
    connection.execute(statement)


def load_references(connection: Connection, *conditions: ColumnElement[bool]) -> ReferenceArray:
    """Return the references of all matching batches."""
    batches = connection.scalars(select(vector_references.c.key_pairs).where(*conditions))
    return np.frombuffer(b"".join(batches), REFERENCE_DTYPE)


def compute_entry_key(body: str) -> int:
    """Return the key of an entry's stored body."""
    return xxh3_64_intdigest(body.encode())


def compute_text_key(text: str) -> int:
    """Return the first 8 bytes of the hash under which a prompted text's vectors are cached."""
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[: KEY_DTYPE.itemsize], "little")


def _is_recorded(store: Store, owner: Owner, references: ReferenceArray) -> bool:
    """Return whether an identical batch is committed, so that rebuilding an index adds no rows."""
    query = select(vector_references.c.id).where(
        _match_owner(owner),
        vector_references.c.checksum == xxh3_64_hexdigest(references.tobytes()),
        vector_references.c.pending_since.is_(None),
    )
    with store.begin_transaction() as connection:
        return connection.scalar(query.limit(1)) is not None


def _match_owner(owner: Owner) -> ColumnElement[bool]:
    columns = vector_references.c
    return (columns.collection == owner.collection) & (columns.location == owner.location)
