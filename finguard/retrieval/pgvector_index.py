"""Dense search in PostgreSQL, with pgvector."""

from collections.abc import Callable, Sequence

import numpy as np
from pgvector import HalfVector
from psycopg.errors import UndefinedTable
from sqlalchemy import (
    Connection,
    Integer,
    LargeBinary,
    Table,
    any_,
    bindparam,
    func,
    select,
    true,
)
from sqlalchemy.exc import ProgrammingError

from finguard.common.arrays import BoolArray, Float32Array, HashArray, IndexArray
from finguard.data.store.store import Store
from finguard.retrieval import faiss_index
from finguard.retrieval.pgvector_table import KeyArray, connect_with_vectors, match_view, set_local_parameter

_MIN_EF_SEARCH = 400
_MAX_EF_SEARCH = 1000  # pgvector's limit.


class DocumentKeys:
    """Maps between document indices and keys. PostgreSQL has no unsigned integers, so keys are signed."""

    def __init__(self, keys: HashArray) -> None:
        self.values = keys.view(np.int64)
        self._order = np.argsort(self.values)

    def find_indices(self, keys: Sequence[int]) -> IndexArray:
        """Return the document index of each key, skipping unknown keys."""
        search_keys = np.array(keys, np.int64)
        positions = self.values.searchsorted(search_keys, sorter=self._order)
        indices: IndexArray = self._order.take(positions, mode="clip")
        return indices.compress(self.values[indices] == search_keys)


class PgvectorIndex:
    """A `VectorIndex` over one view of a table.

    The table may be ahead of this replica's documents, so rows with unknown keys are skipped.
    `rebuild_table` is called if a replica with another encoder has dropped the table.
    """

    def __init__(
        self, store: Store, table: Table, view: str, *, keys: DocumentKeys, rebuild_table: Callable[[], None]
    ) -> None:
        self._store = store
        self._keys = keys
        self._rebuild_table = rebuild_table

        key_array = bindparam("keys", type_=KeyArray())
        distance = table.c.vector.max_inner_product(bindparam("query", type_=table.c.vector.type))
        limit = bindparam("limit", type_=Integer, literal_execute=True)  # The planner needs its value.
        view_keys = select(table.c.key).where(match_view(table, view)).limit(limit)
        self._hnsw_statement = view_keys.order_by(distance)
        self._exact_statement = view_keys.group_by(table.c.key).order_by(func.min(distance))
        self._filtered_statement = self._exact_statement.where(table.c.key == any_(key_array))

        requested = func.unnest(key_array).table_valued("key", with_ordinality="ordinal").render_derived()
        # OFFSET 0 forces an index lookup for each key, whatever the table's statistics are.
        rows = (
            select(table).where(match_view(table, view), table.c.key == requested.c.key).offset(0).lateral()
        )
        self._vector_statement = (
            select(requested.c.ordinal - 1, func.halfvec_send(rows.c.vector, type_=LargeBinary))
            .join_from(requested, rows, true())
            .order_by(requested.c.ordinal, rows.c.text_index)
        )

    def search_nearest(self, query: Float32Array, k: int, allowed_mask: BoolArray | None) -> IndexArray:
        """Return the indices of the `k` nearest documents in `allowed_mask`, nearest first."""
        return self._run_transaction(lambda connection: self._search(connection, query, k, allowed_mask))

    def get_vectors(self, document_indices: IndexArray) -> tuple[Float32Array, IndexArray]:
        """Return the documents' vectors and, for each, its document's position in `document_indices`."""
        parameters = {"keys": self._keys.values[document_indices]}
        rows = self._run_transaction(
            lambda connection: connection.execute(self._vector_statement, parameters).all()
        )
        if not rows:
            return np.zeros((0, 0), np.float32), np.zeros(0, np.int64)
        vectors = np.array([HalfVector.from_binary(content).to_numpy() for _, content in rows], np.float32)
        return vectors, np.array([position for position, _ in rows], np.int64)

    def _search(
        self, connection: Connection, query: Float32Array, k: int, allowed_mask: BoolArray | None
    ) -> IndexArray:
        document_count = len(self._keys.values)
        allowed_count = document_count if allowed_mask is None else int(np.count_nonzero(allowed_mask))
        if allowed_mask is None or allowed_count > faiss_index.MAX_EXACT_VECTORS:
            ef_search = min(max(_MIN_EF_SEARCH, 4 * k * document_count // allowed_count), _MAX_EF_SEARCH)
            set_local_parameter(connection, "hnsw.ef_search", ef_search)
            keys = connection.scalars(self._hnsw_statement, {"query": query, "limit": ef_search}).all()
            indices = self._keys.find_indices(list(dict.fromkeys(keys)))
            if allowed_mask is not None:
                indices = indices[allowed_mask[indices]]
            if len(indices) >= min(k, allowed_count):
                return indices[:k]

        # The HNSW graph does not reach enough allowed documents, so all of them are compared.
        statement = self._exact_statement
        parameters = {"query": query, "limit": k}
        if allowed_mask is not None:
            statement = self._filtered_statement
            parameters["keys"] = self._keys.values[allowed_mask]
        return self._keys.find_indices(connection.scalars(statement, parameters).all())

    def _run_transaction[Result](self, function: Callable[[Connection], Result]) -> Result:
        with connect_with_vectors(self._store) as connection:
            try:
                return function(connection)
            except ProgrammingError as error:
                if not isinstance(error.orig, UndefinedTable):
                    raise
                connection.rollback()
        self._rebuild_table()
        with connect_with_vectors(self._store) as connection:
            return function(connection)
