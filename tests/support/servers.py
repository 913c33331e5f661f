"""Run `finguard serve` in a child process."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager

_POLL_INTERVAL_SECONDS = 0.1


@contextmanager
def run_server(home, temporary_directory, *arguments, **environment):
    """Yield the URL of a server on a free port. On exit, assert that it logged no failure of the app."""
    log_path = home.parent / f"{time.monotonic_ns()}.log"
    with (
        log_path.open("w") as log_file,
        subprocess.Popen(
            [sys.executable, "-m", "finguard", "serve", "--port", "0", "--no-browser", *arguments],
            env=os.environ | {"FINGUARD_HOME": str(home), "TMPDIR": str(temporary_directory)} | environment,
            stderr=log_file,
        ) as process,
    ):
        try:
            while not (match := re.search(r"(http://127\.0\.0\.1:\d+) ", log_path.read_text("utf-8"))):
                assert process.poll() is None, log_path.read_text("utf-8")
                time.sleep(_POLL_INTERVAL_SECONDS)
            yield match[1]
        finally:
            process.kill()
    assert "The app failed." not in log_path.read_text("utf-8")
