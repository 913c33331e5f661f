"""A chat client for the OpenAI-compatible server that the user configured, and for no other."""

import time
from collections.abc import Generator
from contextlib import closing
from importlib import import_module
from queue import Empty, SimpleQueue
from threading import Thread

from finguard.errors import InputError
from finguard.models.llm_errors import LlmError, create_timeout_error
from finguard.settings import Settings

__all__ = ["LlmClient", "LlmError"]

_RETRY_DELAYS_SECONDS = (0.25, 1.0)  # The server's Retry-After header can lengthen each.


class LlmClient:
    """A streaming chat client. It holds no connection between calls, so threads can share one."""

    def __init__(self, settings: Settings) -> None:
        if not settings.llm_url or not settings.llm_model:
            raise InputError(
                "No LLM is configured. Set FINGUARD_LLM_URL and FINGUARD_LLM_MODEL.",
                code="llm_not_configured",
            )
        self.model = settings.llm_model
        self._settings = settings

    def stream_chat(self, system: str, user: str) -> Generator[str]:
        """Yield the answer in chunks, without reasoning, within `llm_timeout` seconds including retries.

        Raises:
            LlmError: The reply failed. Any chunks that were already yielded are an incomplete answer.
        """
        # Imported on first use, and before the deadline is set, because the import takes seconds.
        import_module("finguard.models.llm_transport")
        import tenacity

        def compute_delay(state: tenacity.RetryCallState) -> float:
            error = state.outcome.exception() if state.outcome else None
            backoff = _RETRY_DELAYS_SECONDS[min(state.attempt_number, len(_RETRY_DELAYS_SECONDS)) - 1]
            return max(backoff, _get_retry_after(error) or 0)

        timeout = self._settings.llm_timeout
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(lambda error: _get_retry_after(error) is not None),
            wait=compute_delay,
            stop=tenacity.stop_after_attempt(len(_RETRY_DELAYS_SECONDS) + 1)
            | tenacity.stop_before_delay(timeout),
            reraise=True,
        )
        # Only the wait for the first chunk is retried: a later retry would repeat yielded text.
        first_chunk, chunks = retrying(self._start_attempt, system, user, time.monotonic() + timeout)
        with closing(chunks):
            yield first_chunk
            yield from chunks

    def _start_attempt(self, system: str, user: str, deadline: float) -> tuple[str, Generator[str]]:
        chunks = self._stream_attempt(system, user, deadline)
        first_chunk = next(chunks, None)
        if first_chunk is None:
            raise LlmError("empty", "The LLM sent an empty reply.", retry_after_seconds=0)
        return first_chunk, chunks

    def _stream_attempt(self, system: str, user: str, deadline: float) -> Generator[str]:
        """Read in a second thread: socket timeouts restart with every byte, and cannot enforce a deadline."""
        from finguard.models.llm_transport import create_http_client, request_answer, translate_error

        results: SimpleQueue[str | LlmError | None] = SimpleQueue()

        def read_response() -> None:
            try:
                for chunk in request_answer(http_client, self._settings, system, user, deadline):
                    results.put(chunk)
                results.put(None)
            except Exception as error:
                results.put(translate_error(error))

        with create_http_client(self._settings, deadline) as http_client:
            Thread(target=read_response, name="finguard-llm", daemon=True).start()
            while True:
                try:
                    result = results.get(timeout=max(0, deadline - time.monotonic()))
                except Empty:
                    result = create_timeout_error()
                if result is None:
                    return
                if isinstance(result, LlmError):
                    raise result
                yield result


def _get_retry_after(error: BaseException | None) -> float | None:
    return error.retry_after_seconds if isinstance(error, LlmError) else None
