"""Precomputed vectors of the built-in entries and the taxonomy, so that a first run embeds neither.

`scripts/build_bundled_vectors.py` writes one file for the default encoder, named after its fingerprint.
"""

import hashlib
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from finguard.common.resources import BUNDLED_DIRECTORY

VECTORS_DIRECTORY = BUNDLED_DIRECTORY / "vectors"


def load_bundled_vectors(fingerprint: str, texts: Iterable[str]) -> dict[str, NDArray[np.float16]]:
    """Return the bundled vector of each text that has one for the encoder `fingerprint`."""
    vectors_by_hash = _read_vectors(VECTORS_DIRECTORY / f"{fingerprint}.npz")
    hashes = ((text, _hash_text(text)) for text in (texts if vectors_by_hash else ()))
    return {text: vectors_by_hash[text_hash] for text, text_hash in hashes if text_hash in vectors_by_hash}


def save_bundled_vectors(fingerprint: str, vectors: Mapping[str, NDArray[np.floating]]) -> None:
    """Replace the bundled vectors with `vectors`, which are keyed by prompted text."""
    for path in VECTORS_DIRECTORY.glob("*.npz"):
        path.unlink()
    texts = sorted(vectors)
    np.savez(
        VECTORS_DIRECTORY / f"{fingerprint}.npz",
        hashes=np.array([*map(_hash_text, texts)], np.uint64),
        vectors=np.array([vectors[text] for text in texts], np.float16),
    )


@cache
def _read_vectors(path: Path) -> dict[int, NDArray[np.float16]]:
    if not path.is_file():
        return {}
    with np.load(path) as arrays:
        return dict(zip(arrays["hashes"].tolist(), arrays["vectors"], strict=True))


def _hash_text(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8])
