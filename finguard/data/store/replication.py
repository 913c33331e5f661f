"""Replicate trained models from one machine's home directory to the others', through the database."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from sqlalchemy import ColumnElement, Connection, delete, select, update

from finguard.common.array_files import delete_array_files
from finguard.common.atomic_files import write_atomically
from finguard.data.store import model_cards
from finguard.data.store.bulk_insert import insert_rows
from finguard.data.store.database import Database, StoreNotWritableError
from finguard.data.store.home import INDEXES_DIRECTORY_NAME, get_index_path
from finguard.data.store.model_artifacts import write_fingerprint
from finguard.data.store.schema import artifact_parts, sources, transactions
from finguard.data.store.user_data import list_collections
from finguard.errors import StoreError, translate_write_errors

MAX_PART_BYTES = 8 * 2**20


class ArtifactStore(Protocol):
    """Shares files and model directories under the home directory with the store's other machines."""

    def publish_file(self, path: Path, version: str) -> None:
        """Publish a derived file in place of any other version. Do nothing if the store is not writable."""

    def download_file(self, path: Path, version: str) -> None:
        """Replace `path` with the published file, if that has `version` and the home is writable."""

    def delete_file(self, path: Path) -> None:
        """Delete the published copy of `path`."""

    def publish_model(
        self, connection: Connection, directory: Path, content_directory: Path | None = None
    ) -> None:
        """Publish a model in the caller's transaction, reading it from `content_directory` if given."""

    def ensure_model(self, directory: Path) -> bool:
        """Download a model if this machine lacks it, and return whether `directory` exists."""

    def get_version(self, connection: Connection, path: Path) -> str | None:
        """Return the published version of a file or model, or None."""

    def redact_model_cards(self) -> None:
        """Replace the published model cards that quote training rows."""

    def delete_orphaned_indexes(self) -> None:
        """Delete this machine's indexes of the data that another machine has deleted entirely."""


class LocalArtifactStore:
    """The `ArtifactStore` of a single machine, which has nothing to replicate."""

    def publish_file(self, path: Path, version: str) -> None:
        """Do nothing."""

    def download_file(self, path: Path, version: str) -> None:
        """Do nothing."""

    def delete_file(self, path: Path) -> None:
        """Do nothing."""

    def publish_model(
        self, connection: Connection, directory: Path, content_directory: Path | None = None
    ) -> None:
        """Do nothing."""

    def ensure_model(self, directory: Path) -> bool:
        """Return whether `directory` exists."""
        return directory.is_dir()

    def get_version(self, connection: Connection, path: Path) -> str | None:
        """Return None."""
        return None

    def redact_model_cards(self) -> None:
        """Do nothing."""

    def delete_orphaned_indexes(self) -> None:
        """Do nothing."""


class ReplicatedArtifactStore:
    """An `ArtifactStore` that stores the artifacts in a shared database."""

    def __init__(self, database: Database, home: Path) -> None:
        self._database = database
        self._home = home

    def publish_file(self, path: Path, version: str) -> None:
        """Upload `path`, unless the database is not writable: other machines can derive it themselves."""
        with suppress(StoreNotWritableError), self._database.begin_transaction(write=True) as connection:
            self._upload(connection, path, version, path)

    def download_file(self, path: Path, version: str) -> None:
        """Download `path`, unless the home directory is not writable: the caller can derive it."""
        with suppress(OSError):
            self._download(path, self._match_name(path) & (artifact_parts.c.version == version))

    def delete_file(self, path: Path) -> None:
        """Delete the rows of `path`."""
        with self._database.begin_transaction(write=True) as connection:
            connection.execute(delete(artifact_parts).where(self._match_name(path)))

    def publish_model(
        self, connection: Connection, directory: Path, content_directory: Path | None = None
    ) -> None:
        """Upload a model with its fingerprint, unless it is missing or that version is published."""
        content_directory = content_directory or directory
        if content_directory.is_dir():
            version = write_fingerprint(content_directory).version
            if self.get_version(connection, directory) != version:
                model_cards.redact_model_card(content_directory)
                self._upload(connection, directory, version, content_directory)

    def ensure_model(self, directory: Path) -> bool:
        """Download a model if `directory` does not exist, and return whether it exists afterwards."""
        if not directory.is_dir():
            with translate_write_errors(directory.parent):
                try:
                    self._download(directory, self._match_name(directory))
                except OSError:
                    if not directory.is_dir():  # Models never change, so another process's copy will do.
                        raise
        return directory.is_dir()

    def get_version(self, connection: Connection, path: Path) -> str | None:
        """Return the version of `path` in the database, or None."""
        query = select(artifact_parts.c.version).where(self._match_name(path)).limit(1)
        version: str | None = connection.scalar(query)
        return version

    def redact_model_cards(self) -> None:
        """Replace the cards in the database that quote training rows. A card fits in one part."""
        statement = update(artifact_parts).where(
            artifact_parts.c.path == model_cards.MODEL_CARD_FILE_NAME,
            artifact_parts.c.content.contains(model_cards.TRAINING_ROWS_MARKER),
        )
        with self._database.begin_transaction(write=True) as connection:
            connection.execute(statement.values(content=model_cards.REDACTED_MODEL_CARD))

    def delete_orphaned_indexes(self) -> None:
        """Delete the indexes of the collections that have no sources, or no history, any more."""
        # Listed first, so that the index of data that is being added now is not among them.
        index_paths = list((self._home / INDEXES_DIRECTORY_NAME).glob("*"))
        with self._database.begin_transaction() as connection:
            used_stems = tuple(
                get_index_path(self._home, collection, task_name).stem
                for task_name, table in {"qa": sources, "transactions": transactions}.items()
                for collection in list_collections(connection, [table])
            )
        for path in index_paths:
            if not path.name.startswith(used_stems):
                delete_array_files(path)

    def _upload(self, connection: Connection, path: Path, version: str, content_path: Path) -> None:
        connection.execute(delete(artifact_parts).where(self._match_name(path)))
        rows = (
            {
                "name": self._get_name(path),
                "version": version,
                "path": file_path.relative_to(content_path).as_posix(),
                "part": part_number,
                "content": content,
            }
            for file_path in filter(Path.is_file, [content_path, *content_path.rglob("*")])
            for part_number, content in enumerate(_read_parts(file_path))
        )
        insert_rows(connection, artifact_parts, rows)

    def _download(self, path: Path, condition: ColumnElement[bool]) -> None:
        columns = artifact_parts.c
        with self._database.begin_transaction() as connection:
            query = select(columns.path, columns.part).where(condition).order_by(columns.path, columns.part)
            if not (parts := connection.execute(query).all()):
                return
            path.parent.mkdir(mode=0o700, exist_ok=True)
            with write_atomically(path) as temporary_path:
                for relative_path, part_number in parts:
                    file_path = (temporary_path / relative_path).resolve()
                    if not file_path.is_relative_to(temporary_path.resolve()):
                        raise StoreError(
                            f"The store holds a model with the unsafe file name {relative_path!r}.",
                            code="unsafe_artifact_path",
                            path=relative_path,
                        )
                    file_path.parent.mkdir(parents=True, exist_ok=True)
                    part_filter = condition & (columns.path == relative_path) & (columns.part == part_number)
                    with file_path.open("ab") as file:
                        file.write(
                            connection.execute(select(columns.content).where(part_filter)).scalar_one()
                        )

    def _match_name(self, path: Path) -> ColumnElement[bool]:
        return artifact_parts.c.name == self._get_name(path)

    def _get_name(self, path: Path) -> str:
        return path.relative_to(self._home).as_posix()


def _read_parts(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield file.read(MAX_PART_BYTES)  # An empty file has one empty part.
        while content := file.read(MAX_PART_BYTES):
            yield content
