"""The error type of the LLM client."""

from typing import Literal

from finguard.errors import FinGuardError

type Reason = Literal["timeout", "rate_limit", "empty", "unavailable", "ungrounded"]


class LlmError(FinGuardError):
    """The LLM gave no usable reply.

    Attributes:
        reason: The kind of failure. `code` is the same with the prefix `llm_`.
        retry_after_seconds: The minimum delay before a retry, or None if a retry cannot help.
    """

    def __init__(
        self, reason: Reason, message: str, *, retry_after_seconds: float | None = None, **fields: object
    ) -> None:
        super().__init__(message, code=f"llm_{reason}", options=(), **fields)
        self.reason = reason
        self.retry_after_seconds = retry_after_seconds


def create_timeout_error() -> LlmError:
    """Return the error for a reply that missed its deadline."""
    return LlmError("timeout", "The LLM did not finish in time. FINGUARD_LLM_TIMEOUT sets the limit.")


def create_too_long_error() -> LlmError:
    """Return the error for a reply that exceeded a size limit."""
    return LlmError("unavailable", "The LLM's reply was too long.")
