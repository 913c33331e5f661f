"""Run one of FinGuard's modules in a child process.

torch stays out of the main process: it is slow to import, and can conflict with FAISS. The child
reports events on standard output, one `EVENT DETAIL` line each.
"""

import json
import logging
import os
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator

from finguard import errors
from finguard.errors import FinGuardError, ModelError

_MAX_FAILURE_CHARACTERS = 500


def run_child_process(module: str, arguments: list[str], description: str) -> Iterator[tuple[str, str]]:
    """Run `module` with `arguments`, and yield the name and detail of each event that it emits.

    Args:
        module: A module that calls `run_child_main`.
        arguments: Its command-line arguments.
        description: The subject of an error message, such as "Training".

    Raises:
        FinGuardError: The child's own error, or a `ModelError` if it failed in another way.
    """
    command = [sys.executable, "-P", "-m", module, *arguments]
    # Spinning OpenMP threads make torch several times slower on a busy machine.
    environment = {"OMP_WAIT_POLICY": "PASSIVE"} | os.environ | {"PYTHONIOENCODING": "utf-8"}
    error: FinGuardError | None = None
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, encoding="utf-8", env=environment
    ) as child:
        try:
            for line in child.stdout or ():
                event, _, detail = line.strip().partition(" ")
                if event == "error":
                    error = _deserialize_error(detail)
                elif event == "failure":
                    error = ModelError(f"{description} failed: {detail}", code="child_process_failed")
                else:
                    yield event, detail
            if status := child.wait():
                raise error or ModelError(
                    f"{description} stopped with exit status {status}. If it was interrupted or ran out of "
                    "memory, run the command again.",
                    code="child_process_stopped",
                    status=status,
                )
        finally:
            child.kill()


def emit_event(event: str, detail: object) -> None:
    """Send an event to the parent process. Whitespace in `detail` is collapsed."""
    print(event, " ".join(str(detail).split()), flush=True)


def run_child_main(main: Callable[..., None]) -> None:
    """Call `main` with the command-line arguments, and report an exception without a traceback."""
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    try:
        main(*sys.argv[1:])
    except KeyboardInterrupt, BrokenPipeError:
        sys.exit(130)
    except FinGuardError as error:
        print("error", _serialize_error(error), flush=True)
        sys.exit(1)
    except Exception as error:
        emit_event("failure", str(error)[:_MAX_FAILURE_CHARACTERS])
        sys.exit(1)


def _serialize_error(error: FinGuardError) -> str:
    return json.dumps([type(error).__name__, str(error), error.code, error.fields], default=str)


def _deserialize_error(serialized: str) -> FinGuardError:
    class_name, message, code, fields = json.loads(serialized)
    error_class: type[FinGuardError] = getattr(errors, class_name, FinGuardError)
    return error_class(message, code=code, **fields)
