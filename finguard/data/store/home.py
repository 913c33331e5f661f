"""The directories under `FINGUARD_HOME`: their layout, permissions and lock files."""

import errno
import hashlib
import stat
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from finguard.errors import StoreError, translate_write_errors

INDEXES_DIRECTORY_NAME = "indexes"
MODELS_DIRECTORY_NAME = "models"
_LOCKS_DIRECTORY_NAME = "locks"
SUBDIRECTORY_NAMES = (INDEXES_DIRECTORY_NAME, _LOCKS_DIRECTORY_NAME, MODELS_DIRECTORY_NAME)

_NOT_WRITABLE_ERRNOS = (errno.EROFS, errno.EACCES, errno.EPERM, errno.ENOSPC, errno.EDQUOT)
_THREAD_LOCKS: dict[Path, threading.Lock] = {}


def prepare_home(home: Path) -> None:
    """Create `home` if necessary, and make its subdirectories private to the user.

    An existing `home` keeps its mode, because the user may have other files in it.
    """
    try:
        home.mkdir(mode=stat.S_IRWXU, parents=True, exist_ok=True)
    except OSError as error:
        raise StoreError(
            f"Cannot use {home} as FINGUARD_HOME: {error.strerror}.", code="invalid_home", home=str(home)
        ) from error
    for name in SUBDIRECTORY_NAMES:
        with suppress(OSError):  # A read-only store must still open.
            (home / name).mkdir(mode=stat.S_IRWXU, exist_ok=True)
        restrict_to_owner(home / name)


def restrict_to_owner(path: Path) -> None:
    """Remove the group's and others' permissions from `path`, if it exists and can be changed."""
    with suppress(OSError):
        mode = path.stat().st_mode
        if mode & (stat.S_IRWXG | stat.S_IRWXO):
            path.chmod(mode & stat.S_IRWXU)


def get_index_path(home: Path, collection: str, task_name: str) -> Path:
    """Return the path of a collection's index for one task. Its other files share the path's stem."""
    return home / INDEXES_DIRECTORY_NAME / f"{task_name}-{_hash_name(collection)}.index"


@contextmanager
def acquire_file_lock(home: Path, name: str) -> Iterator[None]:
    """Lock `name` against all threads and processes that use `home`.

    If `home` is read-only or full, only this process's threads are excluded. That is safe, because this
    process then cannot write the files that the lock protects either.
    """
    path = home / _LOCKS_DIRECTORY_NAME / _hash_name(name)
    if not path.parent.is_dir():  # A replica's home can be deleted at any time.
        prepare_home(home)
    with ExitStack() as stack:
        with translate_write_errors(home):
            try:
                stack.enter_context(FileLock(path))
            except OSError as error:
                if error.errno not in _NOT_WRITABLE_ERRNOS:
                    raise
                stack.enter_context(_THREAD_LOCKS.setdefault(path, threading.Lock()))
        yield


def _hash_name(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:16]
