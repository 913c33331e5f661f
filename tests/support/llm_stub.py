"""A scriptable OpenAI-compatible server on loopback."""

import itertools
import json
import re
import threading
from collections.abc import Iterable, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from finguard import Settings

# A known non-reasoning model, whose replies the client streams without buffering.
MODEL = "qwen2.5:7b"
_POLL_INTERVAL_SECONDS = 0.01


@dataclass(frozen=True)
class Reply:
    """One scripted response.

    Attributes:
        text: A string is streamed by word. An iterable, which may be infinite, is streamed by item: a
            string as content, a dict as the whole delta, and bytes unchanged.
        status: With any status but 200, `text` is the error's message.
        delay_seconds: Seconds before the response.
        chunk_delay_seconds: Seconds before each chunk.
        finish_reason: The finish reason. None drops the connection instead.
    """

    text: str | Iterable[str | dict | bytes] = ""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    delay_seconds: float = 0
    chunk_delay_seconds: float = 0
    tool_calls: Sequence[tuple[str, dict]] = ()
    finish_reason: str | None = "stop"


@dataclass(frozen=True)
class Request:
    """One received request. Header names are in lower case."""

    path: str
    headers: dict[str, str]
    body: dict

    @property
    def text(self):
        """The content of all the messages."""
        return "\n".join(str(message.get("content") or "") for message in self.body["messages"])


class LlmStub(ThreadingHTTPServer):
    """The server. `requests` lists what it has received."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.environment = {"FINGUARD_LLM_URL": self.url, "FINGUARD_LLM_MODEL": MODEL}
        self.requests = []
        self.stop_event = threading.Event()
        self.set_replies("")

    def set_replies(self, *replies):
        """Set one reply for each request: a `Reply`, text, or a function of the request. The last repeats."""
        self.replies = itertools.chain(replies, itertools.repeat(replies[-1]))

    def create_settings(self, **overrides):
        """Return settings that select this server."""
        return Settings(**{"llm_url": self.url, "llm_model": MODEL} | overrides)


class _RequestHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        self.server.requests.append(request)
        reply = next(self.server.replies)
        if callable(reply):
            reply = reply(request)
        if not isinstance(reply, Reply):
            reply = Reply(reply)
        self.server.stop_event.wait(reply.delay_seconds)
        with suppress(ConnectionError):
            self._send_reply(reply, is_streamed=body.get("stream") and reply.status == 200)

    def log_message(self, *_):
        pass

    def _send_reply(self, reply, *, is_streamed):
        self.send_response(reply.status)
        self.send_header("Content-Type", "text/event-stream" if is_streamed else "application/json")
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.end_headers()
        tool_calls = [
            {
                "index": index,
                "id": f"call_{len(self.server.requests)}_{index}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            for index, (name, arguments) in enumerate(reply.tool_calls)
        ]
        message = {"role": "assistant"} | ({"tool_calls": tool_calls} if tool_calls else {})
        finish_reason = "tool_calls" if tool_calls and reply.finish_reason == "stop" else reply.finish_reason
        if reply.status != 200:
            self.wfile.write(json.dumps({"error": {"message": reply.text}}).encode())
        elif is_streamed:
            self._send_stream(reply, message, finish_reason)
        elif finish_reason:
            message["content"] = "".join(reply.text)
            self.wfile.write(
                _encode_completion("chat.completion", message=message, finish_reason=finish_reason)
            )

    def _send_stream(self, reply, first_delta, finish_reason):
        self._send_delta(first_delta)
        chunks = re.findall(r"\s*\S+|\s+", reply.text) if isinstance(reply.text, str) else reply.text
        for chunk in chunks:
            if self.server.stop_event.wait(reply.chunk_delay_seconds):
                return
            if isinstance(chunk, bytes):
                self.wfile.write(chunk)
            else:
                self._send_delta(chunk if isinstance(chunk, dict) else {"content": chunk})
        if finish_reason:
            self._send_delta({}, finish_reason)
            self.wfile.write(b"data: [DONE]\n\n")

    def _send_delta(self, delta, finish_reason=None):
        event = _encode_completion("chat.completion.chunk", delta=delta, finish_reason=finish_reason)
        self.wfile.write(b"data: " + event + b"\n\n")


def _encode_completion(object_type, **choice):
    choices = [{"index": 0, **choice}]
    body = {"id": "stub", "object": object_type, "created": 0, "model": MODEL, "choices": choices}
    return json.dumps(body).encode()


@contextmanager
def run_llm_stub():
    """Run an `LlmStub` in a thread."""
    with LlmStub() as stub:
        threading.Thread(target=stub.serve_forever, args=(_POLL_INTERVAL_SECONDS,), daemon=True).start()
        try:
            yield stub
        finally:
            stub.stop_event.set()
            stub.shutdown()


@pytest.fixture
def llm_stub():
    """A running stub. FinGuard uses it only when given its `create_settings()` or `environment`."""
    with run_llm_stub() as stub:
        yield stub
