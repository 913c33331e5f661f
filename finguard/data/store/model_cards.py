"""Replace the model cards that quote training rows, as earlier releases of FinGuard wrote them."""

from pathlib import Path

from finguard.common.atomic_files import write_atomically

MODEL_CARD_FILE_NAME = "README.md"
REDACTED_MODEL_CARD = b"""# Fine-tuned model

Trained by FinGuard. The original model card quoted training rows, and was removed.
"""
# sentence-transformers writes this line above its table of training rows. The usage example can quote
# rows too, so the whole card is replaced.
TRAINING_ROWS_MARKER = b"* Samples:"
_MAX_SCANNED_BYTES = 2**22


def has_training_rows(card_path: Path) -> bool:
    """Return whether `card_path` is a generated model card that quotes training rows."""
    if not card_path.is_file():
        return False
    with card_path.open("rb") as file:
        return TRAINING_ROWS_MARKER in file.read(_MAX_SCANNED_BYTES)


def redact_model_card(model_directory: Path) -> None:
    """Replace the model's card if it quotes training rows. The model's fingerprint does not change."""
    card_path = model_directory / MODEL_CARD_FILE_NAME
    if has_training_rows(card_path):
        with write_atomically(card_path) as temporary_path:
            temporary_path.write_bytes(REDACTED_MODEL_CARD)
