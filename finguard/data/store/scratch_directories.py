"""Temporary directories for user data. If a kill leaves one behind, erasure deletes it."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from finguard.data.store.home import acquire_file_lock
from finguard.errors import translate_write_errors

_DIRECTORY_PREFIX = "finguard-scratch-"
_LOCK_FILE_NAME = "owner.lock"  # Locked for as long as the directory is in use.
# Prevents the deletion of a directory that exists but is not locked yet.
_CREATION_LOCK_NAME = "scratch directories"
# FinGuard 0.1.0 used `tempfile`'s default names. `home` may contain the user's own directories, so the
# file names must match too.
_LEGACY_DIRECTORY_GLOB = "tmp????????/"
_LEGACY_FILE_PATTERN = re.compile(r"task\.(npz|json)|shift\.npy|\d+\.onnx")


@contextmanager
def create_scratch_directory(home: Path) -> Iterator[Path]:
    """Yield a private directory in `home`, and delete it on exit."""
    with ExitStack() as stack:
        with translate_write_errors(home), acquire_file_lock(home, _CREATION_LOCK_NAME):
            directory = Path(tempfile.mkdtemp(prefix=_DIRECTORY_PREFIX, dir=home))
            stack.callback(shutil.rmtree, directory, ignore_errors=True)
            stack.enter_context(FileLock(directory / _LOCK_FILE_NAME))
        yield directory


def delete_orphaned_scratch_directories(home: Path) -> None:
    """Delete the scratch directories in `home` that no running process uses."""
    with acquire_file_lock(home, _CREATION_LOCK_NAME):
        for directory in home.glob(f"{_DIRECTORY_PREFIX}*/"):
            with suppress(OSError):  # Includes the `Timeout` of a directory that is in use.
                with FileLock(directory / _LOCK_FILE_NAME, timeout=0):
                    pass  # Released first, because Windows cannot delete an open file.
                shutil.rmtree(directory)
    for directory in home.glob(_LEGACY_DIRECTORY_GLOB):
        with suppress(OSError):
            file_names = {path.name for path in directory.iterdir()}
            has_task_file = not file_names.isdisjoint({"task.npz", "task.json"})
            if has_task_file and all(map(_LEGACY_FILE_PATTERN.fullmatch, file_names)):
                shutil.rmtree(directory)
