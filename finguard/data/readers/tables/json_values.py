"""Stream the top-level values of a JSON or JSON Lines text, within limits on size and depth."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from finguard.data.readers.tables.records import CODE_FENCE
from finguard.errors import InputError

# The limits apply to one document or line, which is held in memory.
MAX_DOCUMENT_CHARACTERS = 256_000_000
MAX_VALUE_COUNT = 20_000_000
MAX_DEPTH = 100
# Concatenated files have a byte-order mark at the start of each part.
_SEPARATOR = re.compile(rf"(?:[\s\ufeff]++|{CODE_FENCE.pattern})*+")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def iter_json_values(chunks: Iterator[str], file_name: str) -> Iterator[tuple[str, Any]]:
    """Yield the location and the value of each JSON document in `chunks`, which end at line boundaries."""
    decode = json.JSONDecoder().raw_decode
    buffer = ""
    line_number = 1
    syntax_error = None
    while new_text := _read_more_text(chunks, len(buffer)):
        buffer += new_text
        _check_size(buffer, f"{file_name}, line {line_number}")
        has_surrogate_escape = _SURROGATE_ESCAPE.search(buffer)
        start = 0
        end = 0
        while (next_start := _skip_separator(buffer, end)) < len(buffer):
            line_number += buffer.count("\n", start, next_start)
            start = next_start
            location = f"{file_name}, line {line_number}"
            try:
                value, end = decode(buffer, start)
                if end - start > 2 * MAX_DEPTH:
                    _check_depth(value)
                if has_surrogate_escape:
                    json.dumps(value, ensure_ascii=False).encode()  # Raises for an unpaired surrogate.
            except json.JSONDecodeError as error:
                error_line_number = line_number + buffer.count("\n", start, error.pos)
                location = f"{file_name}, line {error_line_number}"
                syntax_error = InputError(
                    f"{location}: not valid JSON ({error.msg}).", code="invalid_json", location=location
                )
                # No token spans lines, so more text can resolve only an error at the end of the buffer.
                if _skip_separator(buffer, error.pos) < len(buffer):
                    raise syntax_error from error
                break
            except (RecursionError, ValueError) as error:
                cause = f"nested over {MAX_DEPTH} deep" if isinstance(error, RecursionError) else error
                raise InputError(
                    f"{location}: unreadable JSON ({cause}).", code="invalid_json", location=location
                ) from error
            yield location, value
        else:
            line_number += buffer.count("\n", start)
            start = len(buffer)
        buffer = buffer[start:]
    if buffer and syntax_error:
        raise syntax_error


def _skip_separator(text: str, offset: int) -> int:
    """Return the offset at which the next value starts."""
    separator = _SEPARATOR.match(text, offset)
    return separator.end() if separator else offset


def _read_more_text(chunks: Iterator[str], buffered_characters: int) -> str:
    """Read three times the buffered length, so that a long document is parsed only a few times."""
    remaining_characters = min(3 * buffered_characters, MAX_DOCUMENT_CHARACTERS - buffered_characters)
    new_chunks = []
    for chunk in chunks:
        new_chunks.append(chunk)
        remaining_characters -= len(chunk)
        if remaining_characters < 0:
            break
    return "".join(new_chunks)


def _check_size(text: str, location: str) -> None:
    # Values are limited too, because a parsed `{},` takes 20 times the memory of its text.
    if len(text) > MAX_DOCUMENT_CHARACTERS or sum(map(text.count, ",[{")) > MAX_VALUE_COUNT:
        raise InputError(
            f"{location}: a JSON document may have at most {MAX_DOCUMENT_CHARACTERS:,} characters and "
            f"{MAX_VALUE_COUNT:,} values. Save it as JSON Lines, with one record per line.",
            code="json_too_large",
            location=location,
        )


def _check_depth(value: object) -> None:
    """Raise `RecursionError` beyond `MAX_DEPTH`: a value can parse, yet overflow the stack when written."""
    containers: list[Any] = [[value]]
    for _ in range(MAX_DEPTH + 1):
        children = chain.from_iterable(
            container.values() if isinstance(container, dict) else container for container in containers
        )
        containers = [child for child in children if isinstance(child, (dict, list))]
        if not containers:
            return
    raise RecursionError
