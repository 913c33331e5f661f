"""Shared fuzzing helpers. `FUZZ_TIMES=50 pytest -k fuzz` runs 50 times as many examples, unseeded."""

import os
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from finguard.errors import InputError

TESTS_DIRECTORY = Path(__file__).parents[1]
_EXAMPLE_MULTIPLIER = int(os.environ.get("FUZZ_TIMES", 1))


def limit_examples(example_count):
    """Return Hypothesis settings. Each example rewrites its file, so fixtures need no reset."""
    return settings(
        max_examples=example_count * _EXAMPLE_MULTIPLIER,
        derandomize=_EXAMPLE_MULTIPLIER == 1,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def generate_token_text(*tokens, max_size=25, separator=""):
    """Return a strategy for text made of a parser's `tokens`, mixed with arbitrary characters."""
    token = st.sampled_from(tokens)
    element = st.one_of(token, token.map(str.upper), st.text(max_size=2))
    return st.lists(element, max_size=max_size).map(separator.join)


@st.composite
def mutate_bytes(draw, content, insertions=(b"\0", b"\xff", b"-", b"9" * 12)):
    """Delete, duplicate or randomize a few ranges of `content`, or replace them with `insertions`."""
    rng = draw(st.randoms(use_true_random=True))
    buffer = bytearray(content)
    for _ in range(rng.randint(1, 5)):
        start = rng.randrange(len(buffer) + 1)
        end = start + rng.choice([0, 1, 1, 2, 8, 60])
        segment = buffer[start:end]
        buffer[start:end] = rng.choice(
            [b"", segment * 2, rng.randbytes(len(segment)), rng.choice(insertions)]
        )
    return bytes(buffer)


def call_ignoring_input_error(function, *arguments):
    """Return the result, or None for an `InputError`. Any other exception fails the test."""
    try:
        return function(*arguments)
    except InputError:
        return None
