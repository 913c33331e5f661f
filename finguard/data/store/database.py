"""The operations in which SQLite and PostgreSQL differ, and the translation of their errors."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from sqlalchemy import Connection, Engine, Insert, Table
from sqlalchemy.exc import DBAPIError

from finguard.errors import StoreError


class StoreNotWritableError(StoreError):
    """A write to a store that is read-only or out of space. Reads still work."""


class Database(ABC):
    """A connection pool, with the transactions and locks of one SQL dialect.

    Attributes:
        engine: The connection pool.
        location: Names the database in messages. It contains no password.
    """

    engine: Engine
    location: str

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """Begin a transaction that takes no lock, and raise `StoreError` for any database error in it."""
        try:
            with self.engine.begin() as connection:
                yield connection
        except DBAPIError as error:
            # Not chained: SQLAlchemy's message quotes the user's data.
            raise self._translate_error(error.orig or error) from None

    @abstractmethod
    def begin_transaction(self, *, write: bool = False) -> AbstractContextManager[Connection]:
        """Begin a read-only snapshot or, with `write`, a transaction that excludes other writers."""

    @abstractmethod
    def acquire_lock(self, name: str) -> AbstractContextManager[None]:
        """Lock `name` against all threads, processes and machines. The lock ends with its process."""

    @abstractmethod
    def prepare_storage(self) -> None:
        """Configure a database that is new, or has a supported format, for writing."""

    @abstractmethod
    def create_tables(self, connection: Connection) -> None:
        """Create the tables of the current format."""

    @abstractmethod
    def insert_or_ignore(self, table: Table) -> Insert:
        """Return an INSERT that skips the rows whose key exists."""

    @abstractmethod
    def purge_deleted_rows(self) -> bool:
        """Remove copies of deleted rows from the database's files. Return False if it must be retried."""

    @abstractmethod
    def _is_not_writable(self, error: BaseException) -> bool:
        """Return whether a driver error means that the database is read-only or out of space."""

    def _translate_error(self, error: BaseException) -> StoreError:
        reason = str(error).partition("\n")[0].rstrip(".")  # Later lines quote the user's data.
        if self._is_not_writable(error):
            return StoreNotWritableError(
                f"The store in {self.location} cannot be written: {reason}. "
                "Check the free disk space, and that the store is not read-only.",
                code="store_not_writable",
                location=self.location,
                reason=reason,
            )
        return StoreError(
            f"The store in {self.location} cannot be used: {reason}.",
            code="store_unavailable",
            location=self.location,
            reason=reason,
        )
