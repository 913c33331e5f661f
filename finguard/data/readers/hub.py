"""Read the rows of a Hugging Face Hub dataset."""

from collections.abc import Iterator
from typing import Any

from finguard.common.extras import require_train_extra
from finguard.data.readers.tables import Record, TableSchema, validate_objects
from finguard.errors import InputError

HUB_PREFIX = "hf://"


def read_hub_records(location: str, schema: TableSchema) -> Iterator[Record]:
    """Download the dataset at `hf://OWNER/NAME`, and iterate over the rows of all its splits."""
    require_train_extra(f"Adding {location}")
    name = location.removeprefix(HUB_PREFIX)
    objects = (
        (f"{name}, {split} row {row_number}", row)
        for split, rows in _load_dataset(name).items()
        for row_number, row in enumerate(rows, 1)
    )
    return validate_objects(objects, schema, location)


def _load_dataset(name: str) -> Any:
    import datasets  # Optional, and slow to import.
    import huggingface_hub.constants

    # Both libraries read their environment variables at import, which may precede FinGuard's import.
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        return datasets.load_dataset(name)
    except Exception as error:  # `datasets` propagates the errors of every format and transport.
        raise InputError(
            f"Cannot load the dataset {name}: check its name and your connection. ({str(error)[:200]})",
            code="dataset_unavailable",
            location=name,
        ) from error
