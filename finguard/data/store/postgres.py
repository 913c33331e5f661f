"""PostgreSQL with pgvector, as a database that several machines share."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import override

from sqlalchemy import Connection, Engine, Insert, Table, create_engine, func, make_url, select
from sqlalchemy.exc import ArgumentError

from finguard.data.store import schema
from finguard.data.store.database import Database
from finguard.errors import InputError

# With these, an unreachable server causes an error within seconds, not after the TCP timeout.
_CONNECTION_TIMEOUTS = {"connect_timeout": "10", "tcp_user_timeout": "30000", "keepalives_idle": "15"}
# read_only_sql_transaction, disk_full and insufficient_privilege.
_NOT_WRITABLE_SQLSTATES = ("25006", "53100", "42501")
# Writers wait here, so that they do not each occupy a server connection.
_WRITER_LOCK = threading.Lock()


class PostgresDatabase(Database):
    """A database whose writers and named locks are serialized by advisory locks."""

    def __init__(self, url: str) -> None:
        self.engine = _get_engine(url)
        self.location = f"PostgreSQL ({self.engine.url.host or 'local'}/{self.engine.url.database or ''})"

    @override
    @contextmanager
    def begin_transaction(self, *, write: bool = False) -> Iterator[Connection]:
        with _WRITER_LOCK if write else nullcontext(), self.connect() as connection:
            if write:
                acquire_advisory_lock(connection, "writing")
            else:
                connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield connection

    @override
    @contextmanager
    def acquire_lock(self, name: str) -> Iterator[None]:
        with self.connect() as connection:
            acquire_advisory_lock(connection, name)
            yield

    @override
    def prepare_storage(self) -> None:
        """Do nothing, because the server manages its storage."""

    @override
    def create_tables(self, connection: Connection) -> None:
        connection.exec_driver_sql("CREATE EXTENSION IF NOT EXISTS vector")
        schema.postgres_tables.create_all(connection)
        schema.common_tables.create_all(connection)

    @override
    def insert_or_ignore(self, table: Table) -> Insert:
        from sqlalchemy.dialects.postgresql import insert  # Slow to import, and SQLite does not need it.

        return insert(table).on_conflict_do_nothing()

    @override
    def purge_deleted_rows(self) -> bool:
        """Do nothing, because the server vacuums deleted rows."""
        return True

    @override
    def _is_not_writable(self, error: BaseException) -> bool:
        return getattr(error, "sqlstate", None) in _NOT_WRITABLE_SQLSTATES


def acquire_advisory_lock(connection: Connection, name: str) -> None:
    """Wait for the lock `name`, and hold it until the transaction ends."""
    key = int.from_bytes(hashlib.sha256(f"finguard {name}".encode()).digest()[:8], signed=True)
    connection.execute(select(func.pg_advisory_xact_lock(key)))


@cache
def _get_engine(url: str) -> Engine:
    """Return the process's one connection pool for `url`."""
    try:
        parsed_url = make_url(url).set(drivername="postgresql+psycopg")
    except ArgumentError, ValueError:
        raise InputError(
            "FINGUARD_DATABASE_URL is not a valid URL. Percent-encode its password.",
            code="invalid_database_url",
        ) from None
    return create_engine(
        parsed_url.set(query={**_CONNECTION_TIMEOUTS, **parsed_url.query}),
        pool_pre_ping=True,  # Replaces the connections that a server restart broke.
        max_overflow=-1,
        isolation_level="READ COMMITTED",
        connect_args={"client_encoding": "utf8"},
    )
