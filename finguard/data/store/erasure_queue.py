"""Pending erasures. Each is queued in the transaction that deletes user data, so a kill cannot lose it."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import Connection, delete, select

from finguard.data.store.metadata import write_metadata
from finguard.data.store.schema import store_metadata

_KEY_PREFIX = "erasure/"


class ErasureScope(StrEnum):
    """What an erasure covers in addition to cached vectors, model cards and logs. The values are stored."""

    NONE = "none"
    SOURCES = "sources"  # The collection's search index.
    HISTORY = "history"  # The collection's category model.
    FORMAT_1 = "format-1"  # Whatever format 1 left behind, in a migrated store or in imported vectors.


@dataclass(frozen=True, kw_only=True)
class ErasureRequest:
    """A queued erasure. `token` distinguishes it from a later request with the same scope and collection."""

    scope: ErasureScope
    collection: str
    token: str


def request_erasure(connection: Connection, scope: ErasureScope, collection: str) -> None:
    """Queue an erasure in the caller's write transaction."""
    write_metadata(connection, f"{_KEY_PREFIX}{scope}/{collection}", uuid.uuid4().hex)


def list_erasure_requests(connection: Connection) -> list[ErasureRequest]:
    """Return the erasures that have not been completed."""
    query = select(store_metadata).where(store_metadata.c.name.startswith(_KEY_PREFIX))
    requests = []
    for key, token in connection.execute(query):
        _, scope, collection = key.split("/", 2)
        requests.append(ErasureRequest(scope=ErasureScope(scope), collection=collection, token=token))
    return requests


def complete_erasure_requests(connection: Connection, requests: Iterable[ErasureRequest]) -> None:
    """Remove `requests` from the queue, except those that were queued again in the meantime."""
    tokens = [request.token for request in requests]
    connection.execute(delete(store_metadata).where(store_metadata.c.value.in_(tokens)))
