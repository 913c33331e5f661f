"""The schema of a table of vectors in PostgreSQL, and connections that can send vectors to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pgvector import HalfVector
from pgvector.psycopg import register_vector
from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import (
    BigInteger,
    BindParameter,
    Column,
    ColumnElement,
    Connection,
    Dialect,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    cast,
    func,
    literal,
    select,
)
from sqlalchemy.types import UserDefinedType

from finguard.common.arrays import IndexArray
from finguard.data.store.store import Store


class _BinaryHalfVector(HALFVEC):
    """Binds a NumPy array in binary. `HALFVEC` would format each component as text, which is slow."""

    cache_ok = True

    def bind_processor(self, dialect: Dialect) -> Any:
        return HalfVector


class KeyArray(UserDefinedType[IndexArray]):
    """Binds a NumPy array as `bigint[]`. psycopg's list adapter would slow a filtered search severalfold."""

    cache_ok = True

    def get_col_spec(self, **_: object) -> str:
        """Return the SQL type."""
        return "BIGINT[]"

    def bind_expression(self, bindvalue: BindParameter[IndexArray]) -> ColumnElement[IndexArray]:
        """Cast the parameter, which is sent as text."""
        return cast(bindvalue, self)

    def bind_processor(self, dialect: Dialect) -> Any:
        """Return the function that formats an array."""
        return lambda keys: "{" + ",".join(map(str, keys.tolist())) + "}"


def define_vector_table(name: str, dimension_count: int | None = None) -> Table:
    """Define the table `name`. Only its creation needs `dimension_count`.

    `source_id` has no foreign key, because creating one would lock the referenced table for all collections.
    """
    return Table(
        name,
        MetaData(),
        Column("source_id", BigInteger, nullable=False),
        Column("view", Text(collation="C"), primary_key=True),
        Column("key", BigInteger, primary_key=True),
        Column("text_index", Integer, primary_key=True),
        Column("vector", _BinaryHalfVector(dimension_count), nullable=False),
        Index(f"{name}_source", "source_id", "key"),
    )


def match_view(table: Table, view: str) -> ColumnElement[bool]:
    """Select the rows of `view` with a literal, since the planner needs that to use a partial index."""
    return table.c.view == literal(view, literal_execute=True)


def set_local_parameter(connection: Connection, name: str, value: object) -> None:
    """Set a server parameter until the transaction ends."""
    connection.execute(select(func.set_config(name, str(value), literal(value=True))))


@contextmanager
def connect_with_vectors(store: Store) -> Iterator[Connection]:
    """Begin a transaction, as `Store.connect` does, on a connection with pgvector's type adapters."""
    with store.connect() as connection:
        if not connection.info.get("has_vector_adapters"):
            register_vector(connection.connection.driver_connection)  # type: ignore[arg-type]
            connection.info["has_vector_adapters"] = True
        yield connection
