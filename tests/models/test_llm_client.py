import email.utils
import itertools
import os
import subprocess
import sys
import threading
import time
import traceback

import pytest

from finguard.errors import InputError
from finguard.models import llm_client
from finguard.models.llm_client import LlmClient, LlmError
from finguard.settings import Settings, load_settings
from tests.support.llm_stub import MODEL, Reply, run_llm_stub

API_KEY = "sk-made-up-for-tests"
THINKING_PART = {"type": "thinking", "thinking": [{"type": "text", "text": "Maybe Rs 40 [1]."}]}
UNKNOWN_MODEL = "my-model"
RETRY_MUCH_LATER = "Fri, 31 Dec 2100 23:59:59 GMT"


@pytest.fixture(autouse=True)
def _short_retry_delays(monkeypatch):
    monkeypatch.setattr(llm_client, "_RETRY_DELAYS_SECONDS", (0.01, 0.01))


def stream_answer(stub, **settings):
    return LlmClient(stub.create_settings(**settings)).stream_chat("rules", "question")


def request_answer(stub, **settings):
    return "".join(stream_answer(stub, **settings))


def test_stream_chat_known_model_streams_with_configured_key_and_limits(llm_stub):
    llm_stub.set_replies(Reply(["\n", "زکوٰۃ", " due"]))
    assert list(stream_answer(llm_stub, llm_api_key=API_KEY)) == ["زکوٰۃ", " due"]
    [request] = llm_stub.requests
    assert (request.path, request.body["model"]) == ("/v1/chat/completions", MODEL)
    assert (request.headers["authorization"], request.text) == (f"Bearer {API_KEY}", "rules\nquestion")
    assert (request.body["temperature"], request.body["max_tokens"]) == (0, 1024)


@pytest.mark.parametrize("model", [UNKNOWN_MODEL, "gpt-5-mini", "o3", "qwen3:8b"])
def test_stream_chat_other_model_sends_no_sampling_parameters(llm_stub, model):
    llm_stub.set_replies("Done.")
    assert request_answer(llm_stub, llm_model=model) == "Done."
    assert llm_stub.requests[0].body.keys() == {"model", "messages", "stream"}


@pytest.mark.parametrize(
    ("reply", "expected_reason", "expected_request_count"),
    [
        (Reply(API_KEY, status=429), "rate_limit", 3),
        (Reply(API_KEY, status=429, headers={"Retry-After": "3600"}), "rate_limit", 1),
        (Reply(API_KEY, status=429, headers={"Retry-After": RETRY_MUCH_LATER}), "rate_limit", 1),
        (Reply(API_KEY, status=429, headers={"Retry-After": "1 Jan 99999999999 00:00 GMT"}), "rate_limit", 3),
        (Reply(API_KEY, status=503, headers={"Retry-After": "soon"}), "unavailable", 3),
        (Reply(API_KEY, status=401), "unavailable", 1),
        (Reply(status=307, headers={"Location": "/elsewhere"}), "unavailable", 1),
        (Reply(" \n"), "empty", 3),
        (Reply(tool_calls=[("search", {"query": "zakat"})]), "empty", 3),
        (Reply("The fee is", finish_reason="length"), "unavailable", 1),
        (Reply("The fee is", finish_reason=None), "unavailable", 1),
        (Reply([b"data: <html>\n\n"]), "unavailable", 3),
        (Reply([f'data: {{"error": {{"message": "{API_KEY}"}}}}\n\n'.encode()]), "unavailable", 3),
        (Reply(itertools.repeat("word " * 100)), "unavailable", 1),
        (Reply(itertools.repeat(b"x" * 100_000)), "unavailable", 1),
        (Reply(["It is Rs 35.", "</think>", "It is Rs 40."]), "unavailable", 1),
    ],
)
def test_stream_chat_failure_ends_after_bounded_retries_and_hides_key(
    llm_stub, reply, expected_reason, expected_request_count
):
    llm_stub.set_replies(reply)
    with pytest.raises(LlmError) as error:
        request_answer(llm_stub, llm_api_key=API_KEY)
    assert (error.value.reason, len(llm_stub.requests)) == (expected_reason, expected_request_count)
    assert error.value.code == f"llm_{expected_reason}"
    assert API_KEY not in "".join(traceback.format_exception(error.value))


def test_stream_chat_transient_failures_are_retried(llm_stub):
    llm_stub.set_replies(Reply(status=429), "", "Done.")
    assert request_answer(llm_stub) == "Done."


def test_stream_chat_retry_after_date_delays_retry_until_that_time(llm_stub):
    llm_stub.set_replies("Imports are done.")
    request_answer(llm_stub)
    retry_time = int(time.time()) + 2
    headers = {"Retry-After": email.utils.formatdate(retry_time, usegmt=True)}
    llm_stub.set_replies(Reply(status=429, headers=headers), lambda _: str(time.time()))
    assert float(request_answer(llm_stub)) >= retry_time - 0.01


@pytest.mark.parametrize(
    "reply",
    [
        Reply("late", delay_seconds=30),
        Reply(itertools.repeat("a"), chunk_delay_seconds=0.05),
        Reply(itertools.repeat(b": still here\n\n"), chunk_delay_seconds=0.05),
        Reply(itertools.repeat({"reasoning_content": "Hmm."}), chunk_delay_seconds=0.05),
    ],
)
def test_stream_chat_slow_reply_times_out_at_deadline(llm_stub, reply):
    llm_stub.set_replies("Imports are done.", reply)
    request_answer(llm_stub)
    start_time = time.monotonic()
    with pytest.raises(LlmError) as error:
        request_answer(llm_stub, llm_timeout=0.5)
    assert error.value.reason == "timeout"
    for thread in threading.enumerate():
        if thread.name == "finguard-llm":
            thread.join(5)
    assert time.monotonic() - start_time < 4


@pytest.mark.parametrize(
    "content",
    [
        "<think></think>It is < Rs 35.",
        "<think>\n\n</think>\n\nIt is < Rs 35.",
        "<THINK>Maybe Rs 40 [1]. No.</THINK>It is < Rs 35.",
        "<thinking>Maybe Rs 40.</thinking>It is < Rs 35.",
        "Maybe Rs 40 [1]. No.\n</think>\nIt is < Rs 35.",
        "Maybe Rs 40. I use <think> tags.</think>It is < Rs 35.",
        "<think>Hmm.</think>It is <think>Maybe Rs 40.</think>< Rs 35.",
        "[THINK]Maybe Rs 40 [1].[/THINK]It is < Rs 35.",
        "Maybe Rs 40 [1].[/THINK]It is < Rs 35.",
        "◁think▷Maybe Rs 40 [1].◁/think▷It is < Rs 35.",
        "<thought>Maybe Rs 40.</thought>It is < Rs 35.",
        "<seed:think>Maybe Rs 40.</seed:think>It is < Rs 35.",
        "<think>Not [/THINK] yet. Maybe Rs 40.</think>It is < Rs 35.",
        "<|channel|>analysis<|message|>Maybe Rs 40.<|end|>"
        "<|start|>assistant<|channel|>final<|message|>It is < Rs 35.<|return|>",
        "<|channel|>final<|message|>It is < Rs 35.<|end|>",
        "It is < Rs 35.",
    ],
)
def test_stream_chat_reasoning_in_content_is_removed_for_any_chunk_size(llm_stub, content):
    for chunk_size in (1, 3, len(content)):
        llm_stub.set_replies(Reply(map("".join, itertools.batched(content, chunk_size, strict=False))))
        assert request_answer(llm_stub, llm_model=UNKNOWN_MODEL) == "It is < Rs 35."


@pytest.mark.parametrize(
    "reply",
    [
        Reply("Maybe Rs 40 [1]. Or", finish_reason="length"),
        Reply("Maybe Rs 40 [1]. Or", finish_reason=None),
        Reply("<think>Maybe Rs 40 [1]."),
        Reply("Maybe Rs 40 [1].</think>"),
        Reply("[THINK]Maybe Rs 40 [1]."),
        Reply("<|channel|>analysis<|message|>Maybe Rs 40 [1].<|end|>"),
        Reply([{"content": [THINKING_PART]}]),
        Reply([{"reasoning_content": "Maybe Rs 40 [1]."}]),
    ],
)
def test_stream_chat_reply_with_only_reasoning_yields_nothing(llm_stub, reply):
    llm_stub.set_replies(reply)
    with pytest.raises(LlmError):
        next(stream_answer(llm_stub, llm_model=UNKNOWN_MODEL))


@pytest.mark.parametrize(
    ("model", "reasoning", "is_streamed"),
    [
        (UNKNOWN_MODEL, "<think>Hmm.</think>", True),
        (UNKNOWN_MODEL, "Hmm.</think>", True),
        (UNKNOWN_MODEL, {"reasoning_content": "Hmm."}, True),
        (UNKNOWN_MODEL, {"reasoning": "Hmm.", "content": None}, True),
        ("meta-llama/Llama-3.1-8B-Instruct", "", True),
        ("qwen2.5:7b-instruct-q4_K_M", "", True),
        ("gpt-4o-mini", "", True),
        ("gpt-5-mini", "", True),
        (UNKNOWN_MODEL, {"reasoning_content": ""}, False),
        ("deepseek-ai/DeepSeek-R1-Distill-Llama-8B", "", False),
        ("nvidia/Llama-3.1-Nemotron-Nano-8B-v1", "", False),
        ("phi4-mini-reasoning", "", False),
    ],
)
def test_stream_chat_streams_only_text_that_cannot_be_reasoning(llm_stub, model, reasoning, is_streamed):
    llm_stub.set_replies(Reply([reasoning, "One.", " Two."]))
    expected_chunks = ["One.", " Two."] if is_streamed else ["One. Two."]
    assert list(stream_answer(llm_stub, llm_model=model)) == expected_chunks


@pytest.mark.parametrize("reasoning", ["hmm " * 5000, {"reasoning_content": "hmm " * 5000}], ids=type)
def test_stream_chat_long_reasoning_does_not_count_toward_answer_limit(llm_stub, reasoning):
    llm_stub.set_replies(Reply([*[reasoning] * 250, "</think>", "Done."]))
    assert request_answer(llm_stub, llm_model=UNKNOWN_MODEL) == "Done."


def test_stream_chat_list_content_streams_only_text_parts(llm_stub):
    parts = [THINKING_PART, {"type": "reasoning", "text": "Hmm."}, {"type": "text", "text": "One."}]
    llm_stub.set_replies(Reply([{"content": [THINKING_PART]}, {"content": parts}, " Two."]))
    assert list(stream_answer(llm_stub, llm_model=UNKNOWN_MODEL)) == ["One.", " Two."]


def test_stream_chat_text_that_resembles_tag_prefix_is_preserved(llm_stub):
    content = "[The fee] is <35 [1]. [t"
    llm_stub.set_replies(Reply(list(content)))
    assert request_answer(llm_stub) == content


def test_stream_chat_stopped_server_is_unavailable():
    with run_llm_stub() as stub:
        pass
    with pytest.raises(LlmError) as error:
        request_answer(stub)
    assert error.value.reason == "unavailable"


def test_stream_chat_openai_and_proxy_variables_have_no_effect(llm_stub):
    llm_stub.set_replies("Done.")
    request_answer(llm_stub)
    program = """
import sys
from finguard.models.llm_client import LlmClient
from finguard.settings import load_settings
assert "openai" not in sys.modules
ports = set()
sys.addaudithook(lambda event, values: event == "socket.getaddrinfo" and ports.add(values[1]))
print(*LlmClient(load_settings()).stream_chat("rules", "question"), *ports)
assert not {"llama_index", "torch"} & sys.modules.keys()
"""
    suffixes = ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "API_VERSION")
    with run_llm_stub() as other_stub:
        environment = os.environ | llm_stub.environment
        environment |= {f"OPENAI_{suffix}": "stray" for suffix in suffixes}
        environment |= dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE", "http_proxy"), other_stub.url)
        environment["OPENAI_CUSTOM_HEADERS"] = "X-Team: stray\nAuthorization: stray\nHost: stray"
        environment["no_proxy"] = ""
        process = subprocess.run(
            [sys.executable, "-c", program], env=environment, capture_output=True, text=True
        )
    assert process.returncode == 0, process.stderr
    assert process.stdout.split() == ["Done.", str(llm_stub.server_port)]
    assert not other_stub.requests
    assert llm_stub.requests[0] == llm_stub.requests[1]
    assert "authorization" not in llm_stub.requests[1].headers


def test_client_with_only_openai_key_is_not_configured(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", API_KEY)
    with pytest.raises(InputError, match="FINGUARD_LLM_URL"):
        LlmClient(Settings())


@pytest.mark.parametrize(
    ("suffix", "value", "expected_message"),
    [
        ("URL", "localhost:11434", "FINGUARD_LLM_URL: must be an http"),
        ("URL", "http://localhost:port/v1", "FINGUARD_LLM_URL: must be an http"),
        ("URL", f"http://me:{API_KEY}@localhost/v1", "FINGUARD_LLM_URL: must not hold a password"),
        ("URL", "http://localhost/v1", "FINGUARD_LLM_MODEL: must name a model"),
        ("TIMEOUT", "nan", "FINGUARD_LLM_TIMEOUT: "),
    ],
)
def test_load_settings_invalid_llm_value_names_its_variable(monkeypatch, suffix, value, expected_message):
    monkeypatch.setenv(f"FINGUARD_LLM_{suffix}", value)
    with pytest.raises(InputError, match=expected_message) as error:
        load_settings()
    assert API_KEY not in "".join(traceback.format_exception(error.value))
