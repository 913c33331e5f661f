"""Limits on every request and response: body size, blocked paths and the content security policy."""

from collections.abc import Sequence

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from finguard.api.http_errors import RequestError
from finguard.settings import MAX_UPLOAD_BYTES

_MAX_JSON_BYTES = 4 * 2**20
_MAX_LENGTH_DIGITS = 20  # `int` raises on a very long Content-Length.
_SECURITY_HEADERS = {
    # The browser itself then refuses resources from any other host.
    "Content-Security-Policy": (
        "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
}


class LimitsMiddleware:
    """Reject oversized bodies and blocked paths, and add the security headers to every response.

    Args:
        app: The wrapped application.
        upload_paths: Path prefixes whose bodies may have `MAX_UPLOAD_BYTES`.
        blocked_paths: Path prefixes that return 404.
    """

    def __init__(self, app: ASGIApp, *, upload_paths: Sequence[str], blocked_paths: Sequence[str]) -> None:
        self._app = app
        self._upload_paths = tuple(upload_paths)
        self._blocked_paths = tuple(blocked_paths)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Handle one ASGI connection."""
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        max_bytes = MAX_UPLOAD_BYTES if scope["path"].startswith(self._upload_paths) else _MAX_JSON_BYTES
        content_length = Headers(scope=scope).get("content-length", "0")
        handler = self._app
        if not content_length.isdecimal() or int(content_length[:_MAX_LENGTH_DIGITS]) > max_bytes:
            handler = _create_size_error(max_bytes).to_response()
        elif scope["path"].startswith(self._blocked_paths):
            handler = RequestError(404, "Not found.", code="not_found").to_response()
        await handler(scope, _limit_body_size(receive, max_bytes), _add_security_headers(send))


def _limit_body_size(receive: Receive, max_bytes: int) -> Receive:
    """Count the bytes as they arrive, because a chunked body declares no length."""
    byte_count = 0

    async def receive_with_limit() -> Message:
        nonlocal byte_count
        message = await receive()
        byte_count += len(message.get("body", b""))
        if byte_count > max_bytes:
            raise _create_size_error(max_bytes)
        return message

    return receive_with_limit


def _add_security_headers(send: Send) -> Send:
    async def send_with_headers(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message).update(_SECURITY_HEADERS)
        await send(message)

    return send_with_headers


def _create_size_error(max_bytes: int) -> RequestError:
    message = f"The request body is larger than {max_bytes // 2**20} MB."
    return RequestError(413, message, code="body_too_large", max_bytes=max_bytes)
