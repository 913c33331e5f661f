"""Phonetic transcriptions and keys that are the same for Urdu script and Roman spellings."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from rapidfuzz.distance import Indel

from finguard.text.normalization import has_urdu

_CACHE_SIZE = 200_000
# A capital is a phoneme that Roman Urdu writes with two letters: C for ch, S for sh.
_URDU_LETTERS_BY_PHONEME = {
    "a": "اع", "b": "ب", "p": "پ", "t": "تٹطۃ", "s": "ثسص", "j": "ج", "C": "چ", "h": "حہھ",
    "kh": "خ", "d": "دڈ", "z": "ذزژضظ", "r": "رڑ", "S": "ش", "gh": "غ", "f": "ف", "k": "قک",
    "g": "گ", "l": "ل", "m": "م", "n": "نں", "o": "و", "i": "ی", "e": "ے",
}  # fmt: skip
_URDU_TO_PHONEMES = {
    ord(letter): phoneme for phoneme, letters in _URDU_LETTERS_BY_PHONEME.items() for letter in letters
}
# Rewrite rules, applied in order: a pattern and its replacement.
_URDU_RULES = [(r"(?<=.)ہ$", "ا"), (r"^و|(?<=[^ا])و(?=ا)", "w"), (r"^ی", "y")]
_ROMAN_RULES = [
    (r"[ts]ion", "Sn"), (r"t?c+h", "C"), (r"sh", "S"), (r"c(?=[eiy])", "s"), (r"[cq]", "k"),
    (r"x", "ks"), (r"v", "w"), (r"ee", "i"), (r"oo|ou|u", "o"), (r"(?<=[aeio])h$", ""),
    (r"(?<=.)(?:ay|ey|ai)$|(?<=[^aeio])y$", "e"), (r"(?<=.)y", "i"),
]  # fmt: skip
_REPEATED_LETTER = re.compile(r"(\D)\1+")
_NON_INITIAL_VOWEL_OR_GLIDE = re.compile(r"(?<=.)[aeiowyh]")
_INITIAL_VOWEL = re.compile(r"^[eio]")


@lru_cache(maxsize=_CACHE_SIZE)
def transcribe_word(word: str) -> str:
    """Return an approximate phonetic transcription of a normalized word, with its written vowels."""
    for pattern, replacement in _URDU_RULES if has_urdu(word) else _ROMAN_RULES:
        word = re.sub(pattern, replacement, word)
    return _REPEATED_LETTER.sub(r"\1", word.translate(_URDU_TO_PHONEMES))


@lru_cache(maxsize=_CACHE_SIZE)
def compute_phonetic_key(word: str) -> str:
    """Return the consonant skeleton of a normalized word: `zakat`, `zkat` and `زکات` all give `zkt`."""
    skeleton = _NON_INITIAL_VOWEL_OR_GLIDE.sub("", transcribe_word(word))
    return _INITIAL_VOWEL.sub("a", _REPEATED_LETTER.sub(r"\1", skeleton))


class PhoneticIndex:
    """An index of a vocabulary by phonetic key."""

    def __init__(self, vocabulary: Iterable[str]) -> None:
        self._words_by_key: dict[str, list[str]] = defaultdict(list)
        for word in vocabulary:
            self._words_by_key[compute_phonetic_key(word)].append(word)

    def find_similar_words(self, word: str, min_similarity: float) -> dict[str, float]:
        """Map each word with the same key as `word` to the similarity, in [0, 1], of their transcriptions."""
        key = compute_phonetic_key(word)
        # A final nasal is optional in writing: "karein", "karen" and "kare".
        nasal_variant_key = key[:-1] if key.endswith("n") else f"{key}n"
        candidates = [*self._words_by_key.get(key, ()), *self._words_by_key.get(nasal_variant_key, ())]
        transcription = transcribe_word(word)
        similarities = {
            candidate: Indel.normalized_similarity(transcription, transcribe_word(candidate))
            for candidate in candidates
        }
        return {candidate: score for candidate, score in similarities.items() if score >= min_similarity}
