"""Insert any number of rows, in batches of bounded size."""

from collections.abc import Iterable, Iterator
from typing import Any

from sqlalchemy import Connection, Table, insert
from sqlalchemy.exc import DBAPIError

type Row = dict[str, Any]

MAX_BATCH_ROWS = 5000
_MAX_BATCH_BYTES = 2**23


def insert_rows(connection: Connection, table: Table, rows: Iterable[Row]) -> None:
    """Insert `rows` in order, so that generated ids ascend. All rows have the same keys, in one order."""
    for batch in batch_rows(rows):
        if connection.dialect.name == "postgresql":
            _copy_rows(connection, table, batch)
        else:
            connection.execute(insert(table), batch)


def batch_rows(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Group `rows` into batches with a bounded row count and a bounded size of texts and blobs."""
    batch = []
    batch_bytes = 0
    for row in rows:
        batch.append(row)
        batch_bytes += sum([len(value) for value in row.values() if type(value) in (str, bytes)])
        if len(batch) == MAX_BATCH_ROWS or batch_bytes >= _MAX_BATCH_BYTES:
            yield batch
            batch = []
            batch_bytes = 0
    if batch:
        yield batch


def _copy_rows(connection: Connection, table: Table, batch: list[Row]) -> None:
    """Use the driver's COPY, which is several times faster than INSERT and which SQLAlchemy lacks."""
    preparer = connection.dialect.identifier_preparer
    columns = ", ".join(preparer.format_column(table.c[name]) for name in batch[0])
    statement = f"COPY {preparer.format_table(table)} ({columns}) FROM STDIN"
    driver_connection: Any = connection.connection.driver_connection
    try:
        with driver_connection.cursor().copy(statement) as copy:
            for row in batch:
                copy.write_row(tuple(row.values()))
    except connection.dialect.loaded_dbapi.Error as error:
        raise DBAPIError(None, None, error) from None  # `Database.connect` translates this type.
