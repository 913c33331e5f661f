"""Exception types. Each error has a message for people, and a code and fields for programs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


class FinGuardError(Exception):
    """An expected failure, which interfaces show as a message without a traceback.

    Attributes:
        code: A stable snake_case identifier of the cause, such as `ambiguous_date_order`.
        fields: The parameter names and values that the message mentions.
        options: The Python parameters with which the caller can resolve the error, such as
            `date_order`. Each interface presents them in its own form, so messages name no CLI flag.
    """

    def __init__(self, message: str, /, *, code: str, options: Sequence[str] = (), **fields: object) -> None:
        super().__init__(message)
        self.code = code
        self.options = tuple(options)
        self.fields = fields


class InputError(FinGuardError, ValueError):
    """An invalid query, file, name or option."""


class NotFoundError(InputError):
    """A collection or source that does not exist."""


class ModelError(FinGuardError):
    """A model that cannot be downloaded, converted or loaded."""


class MissingExtraError(FinGuardError):
    """A feature whose optional dependencies are not installed."""


class StoreError(FinGuardError):
    """A store that cannot be read or written."""


@contextmanager
def translate_write_errors(directory: Path) -> Iterator[None]:
    """Raise `StoreError` for an `OSError` from a write in `directory`, as on a full or read-only disk."""
    try:
        yield
    except OSError as error:
        raise StoreError(
            f"Cannot write in {directory}: {error.strerror or error}.",
            code="write_failed",
            directory=str(directory),
        ) from error
