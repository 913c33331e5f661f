"""Trained models' directories, and the fingerprints that they keep when they are copied.

Cached vectors and query adapters are tied to an encoder's fingerprint, which is derived from this one.
"""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from finguard.common.atomic_files import write_atomically
from finguard.data.store.home import MODELS_DIRECTORY_NAME

# Its extension is not `.json`, which would change the result of `compute_directory_revision`.
FINGERPRINT_FILE_NAME = "finguard.pin"
# The files from which a model is loaded. None of these formats can contain code.
_MODEL_EXTENSIONS = (".json", ".safetensors", ".model", ".txt", ".jinja")
PORTABLE_EXTENSIONS = (*_MODEL_EXTENSIONS, ".md", ".pin")


@dataclass(frozen=True)
class ModelFingerprint:
    """A model's identity. It is valid only while the directory's files have the hash `content`."""

    name: str
    revision: str
    content: str

    @property
    def version(self) -> str:
        """The hash of the stored form."""
        return hashlib.sha256(self.to_json()).hexdigest()

    def to_json(self) -> bytes:
        """Return the content of the fingerprint file. `version` hashes it, so it must not change."""
        return json.dumps({"name": self.name, "revision": self.revision, "content": self.content}).encode()

    @classmethod
    def from_json(cls, text: bytes) -> Self:
        """Parse a fingerprint file. Raise `ValueError` if it is malformed."""
        match json.loads(text):
            case {"name": str(name), "revision": str(revision), "content": str(content), **extra} if (
                not extra
            ):
                return cls(name=name, revision=revision, content=content)
        raise ValueError("A fingerprint must have exactly the strings name, revision and content.")


def get_model_directory(home: Path, name: str) -> Path:
    """Return the directory of the trained model `name`."""
    return home / MODELS_DIRECTORY_NAME / name


def list_model_files(directory: Path, extensions: tuple[str, ...] = PORTABLE_EXTENSIONS) -> list[str]:
    """Return sorted relative paths, excluding the hidden files that file managers create."""
    paths = (path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.is_file())
    return sorted(path for path in paths if path.endswith(extensions) and "/." not in f"/{path}")


def compute_directory_revision(directory: Path) -> str:
    """Return the equivalent of a Hub revision, so that an overwritten model is converted again."""
    paths = sorted([*directory.glob("*.json"), *directory.glob("**/*.safetensors")])
    file_attributes = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    return hashlib.sha256(repr(file_attributes).encode()).hexdigest()


def read_fingerprint(directory: Path) -> ModelFingerprint | None:
    """Return the recorded fingerprint, or None if it is missing or malformed or the model has changed."""
    try:
        fingerprint = ModelFingerprint.from_json((directory / FINGERPRINT_FILE_NAME).read_bytes())
    except FileNotFoundError, ValueError, RecursionError:
        return None
    return fingerprint if fingerprint.content == _compute_content_hash(directory) else None


def get_fingerprint(directory: Path) -> ModelFingerprint:
    """Return the recorded fingerprint, or else derive one from the path and modification times.

    Models that FinGuard 0.1.0 trained have no fingerprint file.
    """
    return read_fingerprint(directory) or _derive_fingerprint(directory)


def write_fingerprint(directory: Path) -> ModelFingerprint:
    """Record the directory's current fingerprint if it has none, so that its copies share it."""
    return read_fingerprint(directory) or _save_fingerprint(directory, _derive_fingerprint(directory))


def write_content_fingerprint(directory: Path) -> None:
    """Record a fingerprint that depends only on the content, for a model that has not been used yet."""
    content_hash = _compute_content_hash(directory)
    _save_fingerprint(
        directory, ModelFingerprint(name="trained", revision=content_hash, content=content_hash)
    )


def _derive_fingerprint(directory: Path) -> ModelFingerprint:
    return ModelFingerprint(
        name=str(directory.resolve()),
        revision=compute_directory_revision(directory),
        content=_compute_content_hash(directory),
    )


def _save_fingerprint(directory: Path, fingerprint: ModelFingerprint) -> ModelFingerprint:
    with write_atomically(directory / FINGERPRINT_FILE_NAME) as temporary_path:
        temporary_path.write_bytes(fingerprint.to_json())
    return fingerprint


def _compute_content_hash(directory: Path) -> str:
    """Hash the files that are loaded. The model card is excluded, because users edit it."""
    lines = []
    for relative_path in list_model_files(directory, _MODEL_EXTENSIONS):
        with (directory / relative_path).open("rb") as file:
            lines.append(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {relative_path}\n")
    return hashlib.sha256("".join(lines).encode()).hexdigest()
