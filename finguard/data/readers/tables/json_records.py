"""Find the records in a JSON or JSON Lines file. JSON Lines is read as a sequence of JSON documents."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from finguard.data.readers.files import InputFile
from finguard.data.readers.tables.json_values import MAX_DOCUMENT_CHARACTERS, iter_json_values
from finguard.data.readers.tables.records import Record, TableSchema, validate_objects


def read_json(file: InputFile, schema: TableSchema, max_bytes: int | None) -> Iterator[Record]:
    """Stream one record per document, or the records inside the only document."""
    chunks = file.iter_text_chunks(max_bytes=max_bytes, max_line_characters=MAX_DOCUMENT_CHARACTERS)
    documents = iter_json_values(chunks, file.name)
    first_documents = list(islice(documents, 2))
    if len(first_documents) == 1:
        [(_, document)] = first_documents
        items = _extract_items(document, schema, is_json_lines=file.extension != ".json")
        if items is not None:
            objects = ((f"{file.name}, item {number}", item) for number, item in enumerate(items, 1))
            return validate_objects(objects, schema, file.name)
    return validate_objects(chain(first_documents, documents), schema, file.name)


def _extract_items(document: Any, schema: TableSchema, *, is_json_lines: bool) -> list[Any] | None:
    """Return the records inside `document`, or None if it is itself one record."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else None
    containers = {key: value for key, value in document.items() if isinstance(value, list | dict)}
    scalar_keys = document.keys() - containers.keys()
    arrays = [value for value in containers.values() if isinstance(value, list)]
    wrapped_objects = [item for array in arrays for item in array if isinstance(item, dict)]
    # If both the document and the objects inside it match the schema, the file extension decides.
    if is_json_lines and scalar_keys and schema.score_columns(document):
        return None
    if schema.score_columns(scalar_keys) and not any(map(schema.score_columns, wrapped_objects)):
        return None
    if wrapped_objects or not schema.score_columns(containers):
        keyed_objects = [{"id": key} | value for key, value in containers.items() if isinstance(value, dict)]
        return wrapped_objects or keyed_objects or None
    return None if scalar_keys else _transpose_columns(containers)


def _transpose_columns(columns: dict[str, Any]) -> list[dict[str, Any]]:
    """Convert a column-oriented table, as pandas and `datasets` write it, to rows."""
    rows: dict[object, dict[str, Any]] = {}
    for column, cells in columns.items():
        for row_key, cell in cells.items() if isinstance(cells, dict) else enumerate(cells):
            rows.setdefault(row_key, {})[column] = cell
    return list(rows.values())
