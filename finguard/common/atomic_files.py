"""Create or replace a file or directory atomically and durably."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, and move the file or directory created there to `path` on success.

    The temporary path lies in a private directory named `{path.name}.part*` beside `path`. That
    directory is also scratch space, and is deleted on exit unless the process is killed.

    Raises:
        OSError: If the write fails, or `path` is a directory that is not empty. `path` is unchanged.
    """
    with tempfile.TemporaryDirectory(
        prefix=f"{path.name[:100]}.part", dir=path.parent, ignore_cleanup_errors=True
    ) as directory:
        temporary_path = Path(directory, path.name)
        yield temporary_path
        move_durably(temporary_path, path)


def move_durably(source: Path, target: Path) -> None:
    """Flush the file or directory `source` to disk, then rename it to `target`.

    Without the flush, a power failure could leave `target` with empty files.
    """
    for path in filter(Path.is_file, [source, *source.rglob("*")]):
        with path.open("r+b") as file:
            os.fsync(file.fileno())
    source.replace(target)
