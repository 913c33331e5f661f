"""Text normalization, language detection and cross-script phonetic keys."""

from finguard.text.language_detection import Language, detect_language
from finguard.text.normalization import (
    has_urdu,
    normalize_characters,
    normalize_text,
    replace_surrogates,
    tokenize_words,
)
from finguard.text.phonetics import compute_phonetic_key
from finguard.text.table_rows import is_delimiter_row, is_table_row, parse_table_row

__all__ = [
    "Language",
    "compute_phonetic_key",
    "detect_language",
    "has_urdu",
    "is_delimiter_row",
    "is_table_row",
    "normalize_characters",
    "normalize_text",
    "parse_table_row",
    "replace_surrogates",
    "tokenize_words",
]
