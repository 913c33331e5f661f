"""Export, import and copy a store."""

import os
from contextlib import AbstractContextManager
from pathlib import Path

from finguard.application.embedded_texts import EmbeddedTextProvider
from finguard.application.erasure import erase_derived_data
from finguard.data.backup.archive_reader import open_archive
from finguard.data.backup.archive_writer import create_archive, write_backup
from finguard.data.backup.restore import restore_backup
from finguard.data.backup.snapshot import Snapshot, open_snapshot
from finguard.data.backup.source import BackupResult, BackupSource, CountingBackupSource
from finguard.data.store.home import SUBDIRECTORY_NAMES
from finguard.data.store.sqlite import COMPANION_FILE_SUFFIXES, DATABASE_FILE_NAME
from finguard.data.store.store import Store, normalize_collection_name
from finguard.errors import InputError, NotFoundError
from finguard.settings import Settings, load_settings


def export_store(
    file: str | os.PathLike[str], collection: str | None = None, settings: Settings | None = None
) -> BackupResult:
    """Write all collections and the vector cache, or only `collection`, to the archive `file`."""
    settings = settings or load_settings()
    collection = _normalize_optional_name(collection)
    path = _resolve_output_path(file, settings.home)
    store = _open_existing_store(settings)
    with (
        create_archive(path) as zip_file,
        _erase_and_open_snapshot(store, settings, collection) as snapshot,
        CountingBackupSource(snapshot, "Exporting") as backup,
    ):
        write_backup(zip_file, backup)
    return backup.get_result()


def import_store(
    file: str | os.PathLike[str],
    collection: str | None = None,
    replace: bool = False,  # noqa: FBT001, FBT002 (a released positional parameter)
    settings: Settings | None = None,
) -> BackupResult:
    """Restore the archive `file`, or only its `collection`, in one transaction.

    With `replace`, collections that already have data are overwritten, and that data is erased.
    """
    with (
        open_archive(Path(file), _normalize_optional_name(collection)) as archive,
        CountingBackupSource(archive, "Importing") as backup,
    ):
        _restore_and_erase(settings or load_settings(), backup, overwrite=replace)
    return backup.get_result()


def copy_store(
    collection: str | None = None,
    replace: bool = False,  # noqa: FBT001, FBT002 (a released positional parameter)
    settings: Settings | None = None,
) -> BackupResult:
    """Copy the SQLite store in `settings.home` to `settings.database_url`, as `import_store` would."""
    settings = settings or load_settings()
    collection = _normalize_optional_name(collection)
    if settings.database_url is None:
        raise InputError(
            "Set FINGUARD_DATABASE_URL to the PostgreSQL database to copy into.", code="missing_database_url"
        )
    local_settings = settings.model_copy(update={"database_url": None})
    local_store = _open_existing_store(local_settings)
    with (
        _erase_and_open_snapshot(local_store, local_settings, collection) as snapshot,
        CountingBackupSource(snapshot, "Copying") as backup,
    ):
        _restore_and_erase(settings, backup, overwrite=replace)
    return backup.get_result()


def _erase_and_open_snapshot(
    store: Store, settings: Settings, collection: str | None
) -> AbstractContextManager[Snapshot]:
    if collection is None:  # Only a snapshot of the whole store contains vectors.
        erase_derived_data(store, settings, ignore_errors=True, include_format_1=True)
    return open_snapshot(store, collection, EmbeddedTextProvider(settings))


def _restore_and_erase(settings: Settings, backup: BackupSource, *, overwrite: bool) -> None:
    store = Store(settings)
    if restore_backup(store, backup, overwrite=overwrite):
        erase_derived_data(store, settings)


def _normalize_optional_name(collection: str | None) -> str | None:
    return None if collection is None else normalize_collection_name(collection)


def _open_existing_store(settings: Settings) -> Store:
    """Open a store without creating it: the empty backup of a mistyped home would look like success."""
    if settings.database_url is None and not (settings.home / DATABASE_FILE_NAME).exists():
        raise NotFoundError(
            f"There is no store in {settings.home}. Check FINGUARD_HOME.",
            code="store_not_found",
            home=str(settings.home),
        )
    return Store(settings)


def _resolve_output_path(file: str | os.PathLike[str], home: Path) -> Path:
    """Resolve symbolic links in `file`, and check that it is not part of the store."""
    database_path = _resolve_casefolded(home / DATABASE_FILE_NAME)
    store_paths = [
        database_path,
        *(Path(f"{database_path}{suffix}") for suffix in COMPANION_FILE_SUFFIXES),
        *(_resolve_casefolded(home / name) for name in SUBDIRECTORY_NAMES),
    ]
    if any(map(_resolve_casefolded(file).is_relative_to, store_paths)):
        raise InputError(
            f"{file} is part of the store itself. Export to another file.",
            code="output_inside_store",
            path=os.fspath(file),
        )
    return Path(os.path.realpath(file))


def _resolve_casefolded(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.realpath(path).casefold())  # Many file systems are case-insensitive.
