"""Any number of synthetic passages with synthetic vectors, because embedding a million would take days.

A passage consists of sentences from three real finance answers and a reference number. Its vector is the
weighted mean of those answers' real vectors, plus noise. Near-duplicates are common, which is a hard case
for approximate search.
"""

import random
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from common import SETTINGS
from question_sets import load_public_entries

from finguard.data.store.store import Store
from finguard.models import ModelRegistry, TextEncoder, get_shared_registry
from finguard.models.cached_encoder import embed_with_cache
from finguard.qa.analyzer import build_view_texts

_SENTENCE_BOUNDARY = re.compile(r"(?<=[.!?۔؟])\s+")
_REFERENCE_NUMBER = re.compile(r"\b77(\d{8})\b")
_MAX_PASSAGE_CHARACTERS = 880
_NOISE_NORM = 0.2


class PassageGenerator:
    """Generates the passage with a given number, and its vector, deterministically."""

    def __init__(self, data_directory: Path) -> None:
        entries = load_public_entries(data_directory)
        encoder = get_shared_registry(SETTINGS.cache).get_encoder(SETTINGS.encoder)
        texts = [
            build_view_texts(entry, encoder.query_prompt, encoder.document_prompt)["answer"][0]
            for entry in entries
        ]
        self._vectors = embed_with_cache(texts, encoder, Store(SETTINGS))
        self._topics = [entry.metadata["category"] for entry in entries]
        self._sentences = [
            {language: _SENTENCE_BOUNDARY.split(entry.get_answer(language)) for language in ("en", "ur")}
            for entry in entries
        ]

    def generate_row(self, number: int) -> dict[str, str]:
        """Return a passage as a row of a source file, with three fields to filter on."""
        rng = random.Random(number)
        entry_indices, sentence_counts = self._sample_entries(rng)
        language = rng.choice(("en", "ur"))
        sentences = []
        for entry_index, sentence_count in zip(entry_indices, sentence_counts, strict=True):
            entry_sentences = self._sentences[entry_index][language]
            sentences += rng.sample(entry_sentences, min(sentence_count, len(entry_sentences)))
        return {
            "id": f"p{number}",
            "text": f"{' '.join(sentences)[:_MAX_PASSAGE_CHARACTERS]} (77{number:08})",
            "topic": self._topics[entry_indices[0]],
            "branch": f"b{number % 1000}",
            "half": f"h{number % 2}",
        }

    def generate_vector(self, number: int) -> np.ndarray:
        """Return the unit vector of a passage."""
        entry_indices, sentence_counts = self._sample_entries(random.Random(number))
        mean = np.average(self._vectors[entry_indices], axis=0, weights=sentence_counts)
        vector = mean + np.random.default_rng(number).normal(0, _NOISE_NORM / len(mean) ** 0.5, len(mean))
        return vector / np.linalg.norm(vector)

    def _sample_entries(self, rng: random.Random) -> tuple[list[int], tuple[int, ...]]:
        """Return the indices of three entries, and the number of sentences to take from each."""
        return rng.sample(range(len(self._vectors)), 3), (rng.randint(2, 4), rng.randint(1, 2), 1)


class SyntheticVectorRegistry(ModelRegistry):
    """A registry whose encoders return synthetic vectors for the passages of `generator`."""

    def __init__(self, generator: PassageGenerator) -> None:
        super().__init__(SETTINGS.cache)
        self._generator = generator

    def get_encoder(self, name: str) -> TextEncoder:
        """Wrap the encoder `name`."""
        return _SyntheticEncoder(get_shared_registry(SETTINGS.cache).get_encoder(name), self._generator)


class _SyntheticEncoder(TextEncoder):
    def __init__(self, encoder: TextEncoder, generator: PassageGenerator) -> None:
        self.fingerprint = encoder.fingerprint
        self.query_prompt = encoder.query_prompt
        self.document_prompt = encoder.document_prompt
        self._encoder = encoder
        self._generator = generator

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        matches = [_REFERENCE_NUMBER.search(text) for text in texts]
        if not all(matches):
            return self._encoder.encode(texts)
        return np.array([self._generator.generate_vector(int(match[1])) for match in matches])
