"""Install a backup's model directories together with the transaction that activates them."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from sqlalchemy import Connection

from finguard.common.atomic_files import move_durably
from finguard.data.backup.source import BackupSource
from finguard.data.store.model_artifacts import (
    ModelFingerprint,
    get_fingerprint,
    get_model_directory,
    read_fingerprint,
)
from finguard.data.store.model_cards import redact_model_card
from finguard.data.store.store import Store
from finguard.errors import StoreError, translate_write_errors

# Named like an unfinished training run, so that erasure deletes what a killed import leaves.
_STAGING_DIRECTORY_NAME = "import.part"


@contextmanager
def open_model_installer(
    store: Store, backup: BackupSource
) -> Iterator[Callable[[Connection], dict[str, str]]]:
    """Yield a function that installs the models, and returns the installed name of each.

    They are installed before the transaction commits, so a kill leaves at most an unused directory.
    An error uninstalls them.
    """
    if not backup.manifest.models:
        yield lambda connection: {}
        return
    staging_directory = get_model_directory(store.home, _STAGING_DIRECTORY_NAME)
    installed_directories: list[Path] = []

    def install_model(connection: Connection, model_name: str) -> str:
        staged_directory = staging_directory / model_name
        fingerprint = _extract_model(backup, model_name, staged_directory)
        directory = _choose_directory(store, connection, model_name, fingerprint)
        store.artifacts.publish_model(connection, directory, staged_directory)
        if not directory.exists():
            move_durably(staged_directory, directory)
            installed_directories.append(directory)
        return directory.name

    with translate_write_errors(store.home), FileLock(staging_directory.with_suffix(".lock")):
        shutil.rmtree(staging_directory, ignore_errors=True)
        try:
            yield lambda connection: {
                name: install_model(connection, name) for name in backup.manifest.models
            }
        except Exception:  # Not KeyboardInterrupt, which can arrive just after the commit.
            for directory in installed_directories:
                directory.rename(staging_directory / directory.name)
            raise
        finally:
            shutil.rmtree(staging_directory, ignore_errors=True)


def _extract_model(backup: BackupSource, model_name: str, output_directory: Path) -> ModelFingerprint:
    output_directory.mkdir(parents=True)
    for relative_path, blocks in backup.iter_model_files(model_name):
        path = output_directory / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.writelines(blocks)
    if (fingerprint := read_fingerprint(output_directory)) is None:
        raise backup.create_corruption_error(f"the model {model_name} does not match its checksum")
    redact_model_card(output_directory)
    return fingerprint


def _choose_directory(
    store: Store, connection: Connection, model_name: str, fingerprint: ModelFingerprint
) -> Path:
    """Return a directory that is unused or has this model. Two models of one training task share a name."""
    for name in (model_name, f"{model_name[:100]}-{fingerprint.version[:12]}"):
        directory = get_model_directory(store.home, name)
        is_locally_available = not directory.exists() or get_fingerprint(directory) == fingerprint
        published_version = store.artifacts.get_version(connection, directory)
        if is_locally_available and published_version in (None, fingerprint.version):
            return directory
    raise StoreError(
        f"Another model already exists at {directory}. Move that directory, and try again.",
        code="model_directory_conflict",
        directory=str(directory),
    )
