"""Filter a search by the fields of its entries."""

from collections.abc import Mapping

import numpy as np

from finguard.common.arrays import BoolArray
from finguard.data.entries import BUILT_IN, Entry
from finguard.data.readers.tables import normalize_column_name
from finguard.errors import InputError
from finguard.retrieval.index import Index

type Filters = Mapping[str, object]

# A normalized column name never starts with an underscore, so no filter can name this field.
_BUILT_IN_FIELD = "_built_in"


def get_filter_fields(entry: Entry) -> list[tuple[str, str]]:
    """Return the (field, normalized value) pairs to index for `entry`."""
    attributes = {"id": entry.id, "source": entry.source, "title": entry.title, "page": entry.page}
    # Not merged into one dict: "source" matches both a file's name and its `source` column.
    fields = [
        (name, value)
        for name, values in (*attributes.items(), *entry.metadata.items())
        for value in _normalize_values(values)
    ]
    return [*fields, (_BUILT_IN_FIELD, "")] if entry.source == BUILT_IN else fields


def build_filter_mask(filters: Filters, index: Index) -> BoolArray | None:
    """Select the entries that have one of the listed values in every field. None allows all entries."""
    masks = []
    for name, values in filters.items():
        field_name = normalize_column_name(name)
        if field_name not in index.field_names:
            field_names = sorted(field for field in index.field_names if not field.startswith("_"))
            raise InputError(
                f"No entry has the field {name!r}. Filter on: {', '.join(field_names)}.",
                code="unknown_filter_field",
                field=name,
                field_names=field_names,
            )
        masks.append(index.match_field(field_name, _normalize_values(values)))
    return np.logical_and.reduce(masks) if masks else None


def get_user_entry_mask(index: Index) -> BoolArray:
    """Select the entries that are not built in."""
    return ~index.match_field(_BUILT_IN_FIELD, [""])


def _normalize_values(values: object) -> list[str]:
    if values is None:
        return []
    items = values if isinstance(values, list | tuple | set | frozenset) else [values]
    return [str(item).strip().casefold() for item in items]
