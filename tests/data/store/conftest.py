"""A small file system, on which commands run in child processes without root's privileges."""

import ctypes
import io
import os
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, redirect_stderr, redirect_stdout

import pytest

from finguard.cli import main
from tests.conftest import CommandResult
from tests.support.stores import PROCESS_CONTEXT

_LINUX_CAPABILITY_VERSION_3 = 0x20080522


def _drop_capabilities():
    """Make permission bits apply to this process even if it runs as root."""
    header = (ctypes.c_uint32 * 2)(_LINUX_CAPABILITY_VERSION_3, 0)
    assert ctypes.CDLL(None).capset(header, (ctypes.c_uint32 * 6)()) == 0


def _run_commands(commands, environment, max_file_bytes):
    import resource

    os.environ.clear()
    os.environ.update(environment)
    if sys.platform == "linux":
        _drop_capabilities()
    if max_file_bytes is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes, max_file_bytes))
    results = []
    for arguments in commands:
        sys.argv = ["finguard", *map(str, arguments)]
        stdout = io.StringIO()
        stderr = io.StringIO()
        with redirect_stdout(stdout), redirect_stderr(stderr), pytest.raises(SystemExit) as exit_info:
            main()
        results.append(CommandResult(exit_info.value.code or 0, stdout.getvalue(), stderr.getvalue()))
    return results


class Disk:
    """A small tmpfs or, where none can be mounted, a directory with a limit on file sizes."""

    def __init__(self, directory, is_mounted):
        self.directory = directory
        self.is_mounted = is_mounted
        self._max_file_bytes = None

    def run_commands(self, *commands):
        """Return the result of each command. An exception that would be a traceback is raised here."""
        with ProcessPoolExecutor(1, PROCESS_CONTEXT) as executor:
            return executor.submit(_run_commands, commands, dict(os.environ), self._max_file_bytes).result()

    @contextmanager
    def limit_free_space(self, free_bytes):
        filler_path = self.directory / "filler"
        with filler_path.open("wb") as file:
            if self.is_mounted:
                os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(self.directory).free - free_bytes)
            else:
                self._max_file_bytes = free_bytes
        try:
            yield
        finally:
            self._max_file_bytes = None
            filler_path.unlink()

    @contextmanager
    def mount_read_only(self):
        subprocess.run(["mount", "-o", "remount,ro", self.directory], check=True)
        try:
            yield
        finally:
            subprocess.run(["mount", "-o", "remount,rw", self.directory], check=True)


@pytest.fixture
def disk(tmp_path, monkeypatch):
    """A `Disk` that contains `FINGUARD_HOME`."""
    pytest.importorskip("resource")
    directory = tmp_path / "disk"
    directory.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=256m", "none", directory]
    is_mounted = sys.platform == "linux" and not subprocess.run(command, capture_output=True).returncode
    monkeypatch.setenv("FINGUARD_HOME", str(directory / "home"))
    yield Disk(directory, is_mounted)
    if is_mounted:
        subprocess.run(["umount", "--lazy", directory], check=True)
