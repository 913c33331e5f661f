"""Derive the texts that both tasks embed, without loading a model, so that erasure keeps their vectors."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from finguard.common.arrays import Float32Array
from finguard.data.entries import Entry
from finguard.data.store.home import MODELS_DIRECTORY_NAME
from finguard.models.conversion.checkpoint import select_prompts
from finguard.models.model_directory import METADATA_FILE_NAME
from finguard.qa.analyzer import build_view_texts
from finguard.retrieval.index import estimate_baseline_similarity
from finguard.settings import Settings
from finguard.transactions.descriptors import build_encoder_input, parse_descriptor
from finguard.transactions.taxonomy import build_taxonomy_history

# The query and document prompts of the default encoder, which may not be downloaded yet.
DEFAULT_ENCODER_PROMPTS = ("task: search result | query: ", "title: none | text: ")
# Stand for the two prompts, so that an entry is analyzed once however many encoders there are.
_PROMPT_PLACEHOLDERS = "qd"
_MALFORMED_FILE_ERRORS = (OSError, ValueError, LookupError, TypeError, AttributeError)


class EmbeddedTextProvider:
    """The `TextProvider` of question answering and categorization."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def list_entry_texts(self, body: str) -> list[str]:
        """Return the texts of all of an entry's views, with the prompts of every known encoder."""
        views = build_view_texts(Entry.from_json(body), *_PROMPT_PLACEHOLDERS)
        return [
            prompts[_PROMPT_PLACEHOLDERS.index(text[0])] + text[1:]
            for view_texts in views.values()
            for text in view_texts
            for prompts in self._prompt_pairs
        ]

    def list_history_texts(self, descriptors: Iterable[str], categories: Iterable[str]) -> list[str]:
        """Return the encoder inputs of the merchants, the categories and their parent categories."""
        names = {parse_descriptor(descriptor).merchant for descriptor in descriptors}
        for category in categories:
            names.add(category)
            if ">" in category:
                names.add(category.rpartition(">")[0].strip())
        return [*map(build_encoder_input, names)]

    def list_constant_texts(self) -> list[str]:
        """Return the texts of the built-in taxonomy, and those that calibrate similarities."""
        rows = build_taxonomy_history()
        categories = {row.category or "" for row in rows}
        leaf_names = {category.rpartition("> ")[2] for category in categories}
        texts = self.list_history_texts((row.descriptor for row in rows), categories | leaf_names)

        def record_texts(batch: Sequence[str]) -> Float32Array:
            texts.extend(batch)
            return np.zeros((len(batch), 1), np.float32)

        for query_prompt, _ in self._prompt_pairs:
            estimate_baseline_similarity(record_texts, query_prompt)
        return texts

    @cached_property
    def _prompt_pairs(self) -> set[tuple[str, str]]:
        return {("", ""), DEFAULT_ENCODER_PROMPTS, *_read_prompt_pairs(self._settings)}


def _read_prompt_pairs(settings: Settings) -> Iterator[tuple[str, str]]:
    """Yield the query and document prompts of the converted, local and fine-tuned encoders on disk."""
    directories = [
        *(settings.cache / "models").glob("*/"),
        *(settings.home / MODELS_DIRECTORY_NAME).glob("*/"),
        Path(settings.encoder).expanduser(),
    ]
    for directory in directories:
        with suppress(*_MALFORMED_FILE_ERRORS):
            if (directory / METADATA_FILE_NAME).is_file():
                prompts = json.loads((directory / METADATA_FILE_NAME).read_bytes())
            else:
                config = json.loads((directory / "config_sentence_transformers.json").read_bytes())
                prompts = select_prompts(config["prompts"])
            yield str(prompts["query_prompt"]), str(prompts["document_prompt"])
