"""Embed the built-in entries and the taxonomy: python scripts/build_bundled_vectors.py.

Run it after changing either, or the analyzer. Only texts without a bundled vector are embedded.
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from finguard import Categorizer, KnowledgeBase, Settings
from finguard.common.arrays import Float32Array
from finguard.models import ModelRegistry, TextEncoder
from finguard.models.bundled_vectors import load_bundled_vectors, save_bundled_vectors

DEFAULT_ENCODER = Settings.model_fields["encoder"].default


class RecordingEncoder(TextEncoder):
    """Records its inputs and returns random vectors. No bundled vector has its fingerprint."""

    def __init__(self, encoder: TextEncoder) -> None:
        self.fingerprint = "recording"
        self.query_prompt = encoder.query_prompt
        self.document_prompt = encoder.document_prompt
        self.texts: set[str] = set()
        self._rng = np.random.default_rng(0)

    def encode(self, texts: Sequence[str]) -> Float32Array:
        """Record `texts`."""
        self.texts.update(texts)
        vectors = self._rng.standard_normal((len(texts), 16), np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


class RecordingRegistry(ModelRegistry):
    """Returns one recording encoder for every name."""

    def __init__(self, cache_directory: Path, encoder: TextEncoder) -> None:
        super().__init__(cache_directory)
        self.encoder = RecordingEncoder(encoder)

    def get_encoder(self, name: str) -> TextEncoder:
        """Return the recording encoder."""
        return self.encoder


def list_first_run_texts(encoder: TextEncoder) -> list[str]:
    """Return every text that a new store embeds before its first answer and its first category."""
    with tempfile.TemporaryDirectory() as directory:
        settings = Settings(home=Path(directory), database_url=None)
        models = RecordingRegistry(settings.cache, encoder)
        KnowledgeBase(settings=settings, models=models).warm_up()
        Categorizer(settings=settings, models=models).list_categories()
    return sorted(models.encoder.texts)


def main() -> None:
    """Update the bundled vectors."""
    encoder = ModelRegistry(Settings().cache).get_encoder(DEFAULT_ENCODER)
    texts = list_first_run_texts(encoder)
    vectors = load_bundled_vectors(encoder.fingerprint, texts)
    if missing := [text for text in texts if text not in vectors]:
        vectors |= dict(zip(missing, encoder.encode(missing).astype(np.float16), strict=True))
    save_bundled_vectors(encoder.fingerprint, vectors)
    print(f"Wrote {len(texts):,} vectors, of which {len(missing):,} are new.")


if __name__ == "__main__":
    main()
