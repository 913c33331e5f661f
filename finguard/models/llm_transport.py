"""One streaming chat request through the `openai` client, with guards on its headers, route and size."""

import email.utils
import time
from collections.abc import Iterator
from typing import Any, override
from urllib.parse import urlsplit

import httpx2
import openai

from finguard.models.llm_errors import LlmError, create_timeout_error, create_too_long_error
from finguard.models.llm_reasoning import ReasoningFilter, is_non_reasoning_model
from finguard.settings import Settings
from finguard.text import replace_surrogates

_MAX_ANSWER_TOKENS = 1024  # A few sentences, in tokenizers that spend a token or more on each Urdu letter.
_MAX_ANSWER_CHARACTERS = 8000
_MAX_RESPONSE_BYTES = 32_000_000  # About 100,000 tokens of reasoning, at one event for each token.
_MIN_SOCKET_TIMEOUT_SECONDS = 0.01
_COMPLETE_FINISH_REASONS = ("stop", "eos", "eos_token", "stop_sequence", "end_turn")
_REASONING_FIELDS = ("reasoning_content", "reasoning")
_REASONING_PART_TYPES = ("thinking", "reasoning")
_LOCAL_HOSTNAMES = ("localhost", "127.0.0.1", "::1", "0.0.0.0")


def create_http_client(settings: Settings, deadline: float) -> httpx2.Client:
    """Create a client that sends only FinGuard's headers, and stops reading at the monotonic `deadline`."""

    def replace_headers(request: httpx2.Request) -> None:
        # The openai client always adds OPENAI_CUSTOM_HEADERS, so none of its headers are kept.
        request.headers = httpx2.Headers(
            {
                "Host": request.url.netloc.decode(),
                "User-Agent": "finguard",
                "Accept": "text/event-stream, application/json",
                "Content-Type": "application/json",
                "Content-Length": str(len(request.content)),
            }
        )
        if settings.llm_api_key:
            request.headers["Authorization"] = f"Bearer {settings.llm_api_key.get_secret_value().strip()}"

    def limit_body(response: httpx2.Response) -> None:
        response.stream = _BoundedStream(response.stream, deadline)

    # A request for this machine must not leave it through HTTP_PROXY, and no request through a redirect.
    return httpx2.Client(
        trust_env=urlsplit(settings.llm_url or "").hostname not in _LOCAL_HOSTNAMES,
        follow_redirects=False,
        event_hooks={"request": [replace_headers], "response": [limit_body]},
    )


def request_answer(
    http_client: httpx2.Client, settings: Settings, system: str, user: str, deadline: float
) -> Iterator[str]:
    """Send one request, and yield the chunks of its answer without any reasoning."""
    model = settings.llm_model or ""
    # The client fills a missing value from OPENAI_* variables. `create_http_client` sets the real key.
    client = openai.OpenAI(
        base_url=settings.llm_url,
        api_key="unused",
        organization="",
        project="",
        max_retries=0,
        timeout=max(_MIN_SOCKET_TIMEOUT_SECONDS, deadline - time.monotonic()),
        http_client=http_client,
    )
    # Reasoning models reject these two parameters, or spend the token limit before they answer.
    is_configurable = is_non_reasoning_model(model)
    events = client.chat.completions.create(
        model=model,
        messages=[
            {"role": "system", "content": replace_surrogates(system)},
            {"role": "user", "content": replace_surrogates(user)},
        ],
        stream=True,
        temperature=0 if is_configurable else openai.omit,
        max_tokens=_MAX_ANSWER_TOKENS if is_configurable else openai.omit,
    )
    character_count = 0
    for chunk in filter(None, _extract_answer(events, ReasoningFilter(model))):
        character_count += len(chunk)
        if character_count > _MAX_ANSWER_CHARACTERS:
            raise create_too_long_error()
        yield chunk


def translate_error(error: Exception) -> LlmError:
    """Convert any failure to an `LlmError`, without the server's message, which may repeat the API key."""
    if isinstance(error, LlmError):
        return error
    if isinstance(error, openai.APITimeoutError):
        return create_timeout_error()
    if not isinstance(error, openai.APIStatusError):
        message = f"The LLM server failed ({type(error).__name__}). Check FINGUARD_LLM_URL."
        return LlmError("unavailable", message, retry_after_seconds=0)
    status = error.status_code
    delay = _parse_retry_after(error.response.headers.get("retry-after", ""))
    if status == 429:
        message = "The LLM server's rate limit was reached."
        return LlmError("rate_limit", message, retry_after_seconds=delay, status=status)
    if status in (408, 504):
        message = f"The LLM server timed out (HTTP {status})."
        return LlmError("timeout", message, retry_after_seconds=delay, status=status)
    if status >= 500:
        message = f"The LLM server failed (HTTP {status})."
        return LlmError("unavailable", message, retry_after_seconds=delay, status=status)
    variables = "FINGUARD_LLM_API_KEY" if status in (401, 403) else "FINGUARD_LLM_URL and FINGUARD_LLM_MODEL"
    message = f"The LLM server refused the request (HTTP {status}). Check {variables}."
    return LlmError("unavailable", message, status=status)


def _extract_answer(events: openai.Stream[Any], reasoning_filter: ReasoningFilter) -> Iterator[str]:
    has_content = False
    for event in events:
        if not event.choices:  # A usage or content-filter event.
            continue
        choice = event.choices[0]
        if any(getattr(choice.delta, field, None) for field in _REASONING_FIELDS):
            reasoning_filter.confirm_answer()
        content = getattr(choice.delta, "content", None)
        if isinstance(content, list):  # Mistral's API sends typed parts.
            if any(part.get("type") in _REASONING_PART_TYPES for part in content):
                reasoning_filter.confirm_answer()
            content = "".join(part["text"] for part in content if part.get("type") == "text")
        if content:
            has_content = True
            yield reasoning_filter.feed_chunk(content)
        if choice.finish_reason == "length":
            raise LlmError("unavailable", "The LLM's reply was cut off at the token limit.")
        if choice.finish_reason in _COMPLETE_FINISH_REASONS or (choice.finish_reason and not has_content):
            yield reasoning_filter.flush_answer()
            return
        if choice.finish_reason:
            break
    message = "The LLM's reply was cut off, or was not a chat stream."
    raise LlmError("unavailable", message, retry_after_seconds=0)


def _parse_retry_after(header: str) -> float:
    """Return the delay of a Retry-After header, which holds seconds or an HTTP date; 0 if it is invalid."""
    if header.replace(".", "", 1).isdecimal():
        return float(header)
    date = email.utils.parsedate_tz(header)
    try:
        return max(0, email.utils.mktime_tz(date) - time.time()) if date else 0
    except OverflowError, ValueError:
        return 0


class _BoundedStream(httpx2.SyncByteStream):
    """A response body that ends at a size limit or a deadline, even if it contains no text."""

    def __init__(self, stream: Any, deadline: float) -> None:
        self._stream = stream
        self._deadline = deadline

    @override
    def __iter__(self) -> Iterator[bytes]:
        byte_count = 0
        for chunk in self._stream:
            byte_count += len(chunk)
            if byte_count > _MAX_RESPONSE_BYTES:
                raise create_too_long_error()
            if time.monotonic() > self._deadline:
                raise create_timeout_error()
            yield chunk

    @override
    def close(self) -> None:
        self._stream.close()
