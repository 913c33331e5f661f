"""Simulate how card networks distort a merchant's name."""

import random
import re
from collections.abc import Callable

from finguard.transactions.model.batch import TRUNCATED_NAME_CHARACTERS


def _add_processor_prefix(name: str, rng: random.Random) -> str:
    return rng.choice(["SQ *", "TST* ", "PAYPAL *", "POS PURCHASE ", "DLO*"]) + name


def _add_store_number(name: str, rng: random.Random) -> str:
    separator = rng.choice([" #", " ", " STORE "])
    return f"{name}{separator}{rng.randrange(10, 10_000)}"


def _truncate_name(name: str, _: random.Random) -> str:
    return name[:TRUNCATED_NAME_CHARACTERS]


# The keys appear in evaluation reports and in exported triplets.
NOISE_FUNCTIONS: dict[str, Callable[[str, random.Random], str]] = {
    "prefix": _add_processor_prefix,
    "store number": _add_store_number,
    f"cut to {TRUNCATED_NAME_CHARACTERS}": _truncate_name,
}


def misspell_name(name: str, rng: random.Random) -> str:
    """Return `name` without its spaces, without some vowels, or without one character."""
    index = rng.randrange(len(name))
    without_vowels = name[:index] + re.sub(r"\B[AEIOU]", "", name[index:])
    return rng.choice([name.replace(" ", ""), without_vowels, name[:index] + name[index + 1 :]])
