"""Mark and sweep: bring the vector references up to date, then delete the vectors that have none."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import batched, chain
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Row, delete, func, select, update

from finguard.common.progress import create_progress_bar
from finguard.data.store.embedding_cache import EmbeddingCache
from finguard.data.store.metadata import read_revision
from finguard.data.store.schema import entries, sources, transactions, vector_references
from finguard.data.store.sources import SourceRepository
from finguard.data.store.store import Store
from finguard.data.store.user_data import list_collections
from finguard.data.store.vector_references import (
    HISTORY_LOCATION,
    INCOMPLETE_VERSION,
    KEY_DTYPE,
    REFERENCE_DTYPE,
    Owner,
    ReferenceArray,
    compute_entry_key,
    compute_text_key,
    insert_references,
    load_references,
)

# How long the vectors of an interrupted add are retained, so that repeating the add is fast.
PENDING_EXPIRY_SECONDS = 7 * 24 * 3600
_MAX_REFERENCES_PER_ROW = 2**18
_MAX_DELETIONS_PER_TRANSACTION = 5000
_MAX_IDS_PER_STATEMENT = 500
_FETCH_BATCH_ROWS = 1000

type _KeyArray = NDArray[np.uint64]


class TextProvider(Protocol):
    """Derives, without a model, the prompted texts that are embedded for stored data."""

    def list_entry_texts(self, body: str) -> Iterable[str]:
        """Return the texts of an entry, with the prompts of every known encoder."""

    def list_history_texts(self, descriptors: Iterable[str], categories: Iterable[str]) -> Iterable[str]:
        """Return the texts of a history."""

    def list_constant_texts(self) -> Iterable[str]:
        """Return FinGuard's own texts, which are embedded whatever the store contains."""


@dataclass(frozen=True, kw_only=True)
class _OwnerUpdate:
    """Replaces an owner's batches `batch_ids` with `references`, which are exact for `version`."""

    owner: Owner
    batch_ids: list[int]
    version: str
    references: ReferenceArray
    released_keys: _KeyArray


def sweep_vectors(store: Store, text_provider: TextProvider) -> None:
    """Delete the cached vectors of all texts that no entry, history or unfinished add uses.

    Only entries that have no references are analyzed. The caller must exclude concurrent sweeps.
    """
    cache = EmbeddingCache(store)
    # Listed first: a concurrent writer commits its rows or references before it caches a vector, so
    # the steps below see the owner of every listed vector.
    hashes_by_encoder = cache.load_text_hashes()
    updates = _compute_updates(store, text_provider, has_several_encoders=len(hashes_by_encoder) > 1)
    with store.begin_transaction(write=True) as connection:
        for owner_update in updates:
            _apply_update(connection, owner_update)
        _release_pending_references(connection, updates)
        used_keys = load_references(connection)["text_key"]
        last_id = connection.scalar(select(func.max(vector_references.c.id))) or 0
    used_keys = np.concatenate([used_keys, _compute_text_keys(text_provider.list_constant_texts())])
    for fingerprint, hashes in hashes_by_encoder.items():
        unused_hashes = _select_unused_hashes(hashes, used_keys)
        for start in range(0, len(unused_hashes), _MAX_DELETIONS_PER_TRANSACTION):
            with store.begin_transaction(write=True) as connection:
                # An add that began since then may have found some of these vectors in the cache.
                new_keys = load_references(connection, vector_references.c.id > last_id)["text_key"]
                batch = unused_hashes[start : start + _MAX_DELETIONS_PER_TRANSACTION]
                batch = _select_unused_hashes(batch, new_keys)
                cache.delete_vectors(connection, fingerprint, [text_hash.tobytes() for text_hash in batch])


def derive_used_keys(connection: Connection, text_provider: TextProvider) -> _KeyArray:
    """Return the sorted keys of the texts in use. This analyzes every entry, and needs no references."""
    descriptors = connection.scalars(select(transactions.c.descriptor).distinct()).all()
    categories = connection.scalars(select(transactions.c.category).distinct()).all()
    bodies = connection.scalars(select(entries.c.body).execution_options(yield_per=_FETCH_BATCH_ROWS))
    texts = chain(
        chain.from_iterable(map(text_provider.list_entry_texts, bodies)),
        text_provider.list_history_texts(descriptors, categories),
        text_provider.list_constant_texts(),
    )
    return np.unique(_compute_text_keys(texts))


def _compute_updates(
    store: Store, text_provider: TextProvider, *, has_several_encoders: bool
) -> list[_OwnerUpdate]:
    """Compute the exact references of each owner that changed since the last sweep. Takes no lock."""
    with store.begin_transaction() as connection:
        batches_by_owner = _list_committed_batches(connection)
        versions = _read_owner_versions(connection)
    updates = []
    for owner in sorted(batches_by_owner.keys() | versions.keys()):
        verified_versions = {batch.verified_version for batch in batches_by_owner[owner]}
        if owner in versions and verified_versions == {versions[owner]}:
            continue
        batch_ids = [batch.id for batch in batches_by_owner[owner]]
        previous = _load_batches(store, batch_ids)
        if owner.location == HISTORY_LOCATION:
            version, references = _derive_history_references(store, owner.collection, text_provider)
        else:
            # The indexer records only the current encoder's prompts, and an earlier one may have others.
            is_incomplete = has_several_encoders and INCOMPLETE_VERSION in verified_versions
            version, references = _derive_source_references(
                store, owner, previous, text_provider, analyze_all=is_incomplete
            )
        released_keys = np.setdiff1d(previous["text_key"], references["text_key"])
        updates.append(
            _OwnerUpdate(
                owner=owner,
                batch_ids=batch_ids,
                version=version,
                references=references,
                released_keys=released_keys,
            )
        )
    return updates


def _list_committed_batches(connection: Connection) -> defaultdict[Owner, list[Row[*tuple[Any, ...]]]]:
    """List each owner's batches, except the pending ones of an add that was active recently."""
    columns = vector_references.c
    query = select(
        columns.id, columns.collection, columns.location, columns.verified_version, columns.pending_since
    )
    batches = connection.execute(query).all()
    expiry_time = time.time() - PENDING_EXPIRY_SECONDS
    active_owners = {
        Owner(batch.collection, batch.location)
        for batch in batches
        if (batch.pending_since or 0) > expiry_time
    }
    batches_by_owner = defaultdict[Owner, list[Row[*tuple[Any, ...]]]](list)
    for batch in batches:
        owner = Owner(batch.collection, batch.location)
        if batch.pending_since is None or owner not in active_owners:
            batches_by_owner[owner].append(batch)
    return batches_by_owner


def _read_owner_versions(connection: Connection) -> dict[Owner, str]:
    source_rows = connection.execute(select(sources.c.collection, sources.c.location, sources.c.digest))
    versions = {Owner(collection, location): digest for collection, location, digest in source_rows}
    for collection in list_collections(connection, [transactions]):
        versions[Owner(collection, HISTORY_LOCATION)] = read_revision(
            connection, transactions.name, collection
        )
    return versions


def _load_batches(store: Store, batch_ids: list[int]) -> ReferenceArray:
    parts = [np.zeros(0, REFERENCE_DTYPE)]
    with store.begin_transaction() as connection:
        for ids in batched(batch_ids, _MAX_IDS_PER_STATEMENT, strict=False):
            parts.append(load_references(connection, vector_references.c.id.in_(ids)))
    return np.concatenate(parts)


def _derive_source_references(
    store: Store, owner: Owner, previous: ReferenceArray, text_provider: TextProvider, *, analyze_all: bool
) -> tuple[str, ReferenceArray]:
    """Return the source's digest, and the references of its current entries."""
    digest, bodies = SourceRepository(store, owner.collection).load_entry_bodies(owner.location)
    entry_keys = np.fromiter(map(compute_entry_key, bodies), KEY_DTYPE)
    retained = previous[np.isin(previous["entry_key"], entry_keys)]
    needs_analysis = ~np.isin(entry_keys, retained["entry_key"]) | analyze_all
    indices = np.flatnonzero(needs_analysis).tolist()
    with create_progress_bar("Checking cached vectors", len(indices), "entry", delay=3) as progress_bar:

        def iterate_pairs() -> Iterable[tuple[int, int]]:
            for index in indices:
                for text in text_provider.list_entry_texts(bodies[index]):
                    yield int(entry_keys[index]), compute_text_key(text)
                progress_bar.update()

        references = np.concatenate([retained, np.fromiter(iterate_pairs(), REFERENCE_DTYPE)])
    # Equivalent to `np.unique`, which is many times slower on structured arrays.
    references = references[np.lexsort((references["text_key"], references["entry_key"]))]
    return digest, np.concatenate([references[:1], references[1:][references[1:] != references[:-1]]])


def _derive_history_references(
    store: Store, collection: str, text_provider: TextProvider
) -> tuple[str, ReferenceArray]:
    """Return the history's revision and references. Their entry keys are 0."""
    in_collection = transactions.c.collection == collection
    with store.begin_transaction() as connection:
        revision = read_revision(connection, transactions.name, collection)
        descriptors = connection.scalars(
            select(transactions.c.descriptor).where(in_collection).distinct()
        ).all()
        categories = connection.scalars(select(transactions.c.category).where(in_collection).distinct()).all()
    text_keys = np.unique(_compute_text_keys(text_provider.list_history_texts(descriptors, categories)))
    references = np.zeros(len(text_keys), REFERENCE_DTYPE)
    references["text_key"] = text_keys
    return revision, references


def _apply_update(connection: Connection, owner_update: _OwnerUpdate) -> None:
    for ids in batched(owner_update.batch_ids, _MAX_IDS_PER_STATEMENT, strict=False):
        connection.execute(delete(vector_references).where(vector_references.c.id.in_(ids)))
    for start in range(0, len(owner_update.references), _MAX_REFERENCES_PER_ROW):
        batch = owner_update.references[start : start + _MAX_REFERENCES_PER_ROW]
        insert_references(connection, owner_update.owner, batch, verified_version=owner_update.version)


def _release_pending_references(connection: Connection, updates: list[_OwnerUpdate]) -> None:
    """Drop the pending entries that share a text with erased data, so that they do not retain its vector."""
    columns = vector_references.c
    pending_ids = connection.scalars(select(columns.id).where(columns.pending_since.is_not(None))).all()
    if not pending_ids or not updates:
        return
    released_keys = np.concatenate([owner_update.released_keys for owner_update in updates])
    committed_keys = load_references(connection, columns.pending_since.is_(None))["text_key"]
    erased_keys = np.setdiff1d(released_keys, committed_keys)
    for batch_id in pending_ids:
        references = load_references(connection, columns.id == batch_id)
        erased_entry_keys = references["entry_key"][np.isin(references["text_key"], erased_keys)]
        if len(erased_entry_keys):
            # Whole entries, so that a later sweep analyzes them if their add is committed after all.
            retained = references[~np.isin(references["entry_key"], erased_entry_keys)]
            statement = update(vector_references).where(columns.id == batch_id)
            connection.execute(statement.values(key_pairs=retained.tobytes(), checksum=""))


def _compute_text_keys(texts: Iterable[str]) -> _KeyArray:
    return np.fromiter(map(compute_text_key, texts), KEY_DTYPE)


def _select_unused_hashes(hashes: NDArray[np.uint8], used_keys: _KeyArray) -> NDArray[np.uint8]:
    return hashes[~np.isin(hashes.view(KEY_DTYPE)[:, 0], used_keys)]
