"""The store: a database, which is the only source of truth, and a home directory of derived files."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from sqlalchemy import Connection

from finguard.data.store import migrations
from finguard.data.store.database import Database, StoreNotWritableError
from finguard.data.store.home import acquire_file_lock, get_index_path, prepare_home
from finguard.data.store.postgres import PostgresDatabase
from finguard.data.store.replication import ArtifactStore, LocalArtifactStore, ReplicatedArtifactStore
from finguard.data.store.sqlite import SqliteDatabase
from finguard.data.store.user_data import list_collections
from finguard.errors import InputError
from finguard.settings import Settings


def normalize_collection_name(name: str) -> str:
    """Validate a collection name, and fold its case and Unicode form."""
    name = unicodedata.normalize("NFC", name).strip().lower()
    if not re.fullmatch(r"\w[\w .-]{0,63}", name):
        raise InputError(
            f"{name[:70]!r} is not a collection name: use up to 64 letters, digits, spaces, dots, - and _.",
            code="invalid_collection_name",
            collection=name[:70],
        )
    return name


class Store:
    """Opens, creates or migrates the database, and provides its transactions and locks.

    Attributes:
        home: The directory of the indexes and trained models.
        database: SQLite in `home`, or the PostgreSQL database that the settings name.
        artifacts: Makes trained models available to every machine that uses the database.
        is_shared: Whether other machines can use the database. `home` can then be rebuilt from it.
    """

    def __init__(self, settings: Settings) -> None:
        self.home = settings.home
        self.is_shared = settings.database_url is not None
        self.database: Database
        self.artifacts: ArtifactStore
        if settings.database_url is None:
            self.database = SqliteDatabase(self.home)
            self.artifacts = LocalArtifactStore()
        else:
            self.database = PostgresDatabase(settings.database_url.get_secret_value())
            self.artifacts = ReplicatedArtifactStore(self.database, self.home)
        prepare_home(self.home)
        with self.acquire_lock("opening"):
            with self.database.begin_transaction() as connection:
                self._format = migrations.read_format(self.database, connection)
            try:
                self.database.prepare_storage()
                self._ensure_current_format()
            except StoreNotWritableError:
                if self._format < migrations.MIN_READABLE_FORMAT:
                    raise

    @property
    def is_migrated(self) -> bool:
        """False while an older store is read-only or full, and so lacks the newest tables."""
        return self._format == migrations.get_current_format()

    @contextmanager
    def begin_transaction(self, *, write: bool = False) -> Iterator[Connection]:
        """Begin a read-only snapshot or, with `write`, a transaction that excludes other writers.

        Raises:
            StoreNotWritableError: If a write fails because the store is read-only or full.
            StoreError: For any other database error.
        """
        if write:
            self._ensure_current_format()
        with self.database.begin_transaction(write=write) as connection:
            yield connection

    def connect(self) -> AbstractContextManager[Connection]:
        """Begin a transaction without the writer lock, for derived tables that have their own lock."""
        return self.database.connect()

    def acquire_lock(self, name: str) -> AbstractContextManager[None]:
        """Lock `name` against all threads, processes and machines that use the database."""
        return self.database.acquire_lock(name)

    def acquire_local_lock(self, name: str) -> AbstractContextManager[None]:
        """Lock `name` against all threads and processes that use this home directory."""
        return acquire_file_lock(self.home, name)

    def list_collections(self) -> list[str]:
        """Return the sorted names of the collections that have any user data."""
        with self.begin_transaction() as connection:
            return sorted(list_collections(connection))

    def get_index_path(self, collection: str, task_name: str) -> Path:
        """Return the path of a collection's index for the task "qa" or "transactions"."""
        return get_index_path(self.home, collection, task_name)

    def _ensure_current_format(self) -> None:
        if not self.is_migrated:
            migrations.migrate_store(self.database)
            self._format = migrations.get_current_format()
