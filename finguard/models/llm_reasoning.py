"""Separate a chat model's answer from its reasoning.

Some chat templates put `<think>` in the prompt, so the reply starts with reasoning that only its closing
tag identifies. Text is therefore buffered until something proves that it belongs to the answer.
"""

import re

from finguard.models.llm_errors import LlmError

_CLOSING_TAG_BY_OPENING_TAG = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",  # EXAONE Deep.
    "<seed:think>": "</seed:think>",  # Seed-OSS.
    "[think]": "[/think]",  # Magistral.
    "◁think▷": "◁/think▷",  # Kimi.
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",  # gpt-oss.
    "<|channel|>commentary<|message|>": "<|channel|>final<|message|>",
}
_MESSAGE_DELIMITERS = ("<|start|>assistant", "<|end|>", "<|return|>")  # gpt-oss. They are only removed.
_TAGS = frozenset({*_CLOSING_TAG_BY_OPENING_TAG, *_CLOSING_TAG_BY_OPENING_TAG.values(), *_MESSAGE_DELIMITERS})
_TAG_PATTERN = re.compile(f"({'|'.join(map(re.escape, _TAGS))})", re.IGNORECASE)
_TAG_PREFIXES = frozenset(tag[:length] for tag in _TAGS for length in range(1, len(tag)))
_MAX_TAG_CHARACTERS = max(map(len, _TAGS))
# Only version, size and quantization suffixes may follow the family name. Any other word, such as
# `distill` or `r1`, may mark a fine-tune that reasons.
_NON_REASONING_MODEL = re.compile(
    r"(?:gpt-(?:3\.5|4o|4\.1|4)|(?:meta-)?llama-?[234]|qwen2|gemma-?[123]|mi[sx]tral|phi-?[34]|smollm2)"
    r"(?:[-_.:](?:v?\d+|(?:\dx)?\d+[bmk]|i?q\d|fp?\d+|bf16|[ksml]|instruct|it|chat|mini|nano|turbo|nemo"
    r"|latest|instant|versatile|gguf|awq|gptq))*"
)
# OpenAI's hosted reasoning models never send their reasoning as content.
_HIDDEN_REASONING_MODEL = re.compile(r"(?:gpt-5|o[134])(?:[-.](?:\d+|mini|nano|chat|latest))*")


def is_non_reasoning_model(model: str) -> bool:
    """Return whether `model` names a standard checkpoint of a family that does not reason."""
    return _NON_REASONING_MODEL.fullmatch(_get_base_name(model)) is not None


class ReasoningFilter:
    """Remove the reasoning from one reply, which arrives in chunks."""

    def __init__(self, model: str) -> None:
        self._is_answer_confirmed = (
            is_non_reasoning_model(model)
            or _HIDDEN_REASONING_MODEL.fullmatch(_get_base_name(model)) is not None
        )
        self._expected_closing_tag: str | None = None  # None outside a reasoning block.
        self._has_released_text = False
        self._buffer: list[str] = []
        self._partial_tag = ""

    def confirm_answer(self) -> None:
        """Record that the server sends reasoning in a separate field, so that content is the answer."""
        self._is_answer_confirmed = True

    def feed_chunk(self, chunk: str) -> str:
        """Return the text that is now known to belong to the answer.

        Raises:
            LlmError: A closing tag shows that text which was already returned is reasoning.
        """
        text, self._partial_tag = _split_partial_tag(self._partial_tag + chunk)
        for part in _TAG_PATTERN.split(text):
            if part.lower() in _TAGS:
                self._handle_tag(part.lower())
            elif self._expected_closing_tag is None:
                self._buffer.append(part)
        return self._release_buffer() if self._is_answer_confirmed else ""

    def flush_answer(self) -> str:
        """Return the rest of the answer. Call this only once the reply is complete, and no tag can follow."""
        if self._expected_closing_tag is not None:
            return ""
        self._buffer.append(self._partial_tag)
        return self._release_buffer()

    def _handle_tag(self, tag: str) -> None:
        if self._expected_closing_tag is not None:
            if tag == self._expected_closing_tag:
                self._expected_closing_tag = None
                self._is_answer_confirmed = True
        elif tag in _CLOSING_TAG_BY_OPENING_TAG:
            self._expected_closing_tag = _CLOSING_TAG_BY_OPENING_TAG[tag]
            if not self._is_answer_confirmed:
                self._buffer.clear()  # Reasoning without an opening tag may itself mention one.
        elif tag not in _MESSAGE_DELIMITERS:
            if self._has_released_text:
                raise LlmError("unavailable", "The LLM mixed its reasoning with its answer.")
            self._buffer.clear()
            self._is_answer_confirmed = True

    def _release_buffer(self) -> str:
        text = "".join(self._buffer)
        self._buffer.clear()
        if not self._has_released_text:
            text = text.lstrip()
            self._has_released_text = bool(text)
        return text


def _get_base_name(model: str) -> str:
    return model.rpartition("/")[2].lower()


def _split_partial_tag(text: str) -> tuple[str, str]:
    """Split off a suffix that the next chunk could complete to a tag."""
    for index in range(max(0, len(text) - _MAX_TAG_CHARACTERS), len(text)):
        if text[index:].lower() in _TAG_PREFIXES:
            return text[:index], text[index:]
    return text, ""
