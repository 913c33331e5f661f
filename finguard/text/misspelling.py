"""Generate informal Roman Urdu spellings, for data augmentation."""

import random
import re

# Each rule is a pattern and its replacement.
_MISSPELLING_RULES = [
    (r"(?<=[^\Waeiou])[aeiou]+(?=[^\Waeiou])", ""),
    (r"(?:ay|e|ai)\b", "y"),
    (r"aa", "a"),
    (r"ee", "i"),
    (r"oo", "u"),
    (r"q", "k"),
    (r"w", "v"),
    (r"(?<=[ei])n\b", ""),
    (r"(\w)\1", r"\1"),
]
_RULE_PROBABILITY = 0.35


def misspell_text(text: str, rng: random.Random) -> str:
    """Lowercase `text`, and apply each misspelling rule to each word at random."""
    for pattern, replacement in _MISSPELLING_RULES:
        text = " ".join(
            re.sub(pattern, replacement, word) if rng.random() < _RULE_PROBABILITY else word
            for word in text.lower().split()
        )
    return text
