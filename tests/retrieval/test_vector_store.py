"""The contract of `VectorStore`, on both implementations, and the table lifecycle of pgvector's."""

import zlib
from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import text

from finguard import Settings
from finguard.data.store.store import Store
from finguard.retrieval import faiss_index
from finguard.retrieval.inverted_index import hash_texts
from finguard.retrieval.pgvector_store import PgvectorStore
from finguard.retrieval.segments import IndexDocument
from finguard.retrieval.vector_store import EmbeddingConfig, FaissVectorStore
from tests.retrieval.vectors import generate_unit_vectors

PAYLOADS = [f"document {number}" for number in range(30)]
[QUERY] = generate_unit_vectors(0, 1, 16)


class FakeCorpus:
    def __init__(self, **sources):
        self.sources = sources

    def get_digests(self):
        return {location: repr(payloads) for location, payloads in self.sources.items()}

    def load_payloads(self, location):
        payloads = self.sources[location]
        return repr(payloads), dict(zip(hash_texts(payloads).tolist(), payloads, strict=True))


def build_view_texts(payload):
    """Give each document one answer, zero to two questions, and no summary."""
    question_count = int(payload.split()[1]) % 3
    questions = [f"{payload}, question {number}" for number in range(question_count)]
    return {"answer": [payload], "question": questions, "summary": []}


def embed_texts(texts):
    vectors = [generate_unit_vectors(zlib.crc32(text.encode()), 1, 16)[0] for text in texts]
    return np.array(vectors, np.float16).reshape(-1, 16)


EMBEDDING = EmbeddingConfig(fingerprint="first", build_view_texts=build_view_texts, embed=embed_texts)


def open_indexes(vector_store, corpus, embedding=EMBEDDING):
    """Index each source as one segment, as the indexer does."""
    segments = []
    for location in corpus.sources:
        _, payloads = corpus.load_payloads(location)
        vector_store.prepare_documents(payloads.values(), embedding)
        documents = [
            IndexDocument(payload, "kind", build_view_texts(payload), {}, key=key)
            for key, payload in payloads.items()
        ]
        segments.append(vector_store.build_segment(documents, embedding))
    return vector_store.open_indexes(segments, embedding)


def rank_by_brute_force(payloads, view):
    view_texts = [build_view_texts(payload)[view] for payload in payloads]
    cosines = {index: (embed_texts(texts) @ QUERY).max() for index, texts in enumerate(view_texts) if texts}
    return sorted(cosines, key=cosines.get, reverse=True)


def select_column(store, statement):
    with store.connect() as connection:
        return connection.scalars(text(statement)).all()


def list_tables(store):
    return select_column(store, r"SELECT tablename FROM pg_tables WHERE tablename LIKE 'space\_%'")


@pytest.fixture
def corpus():
    return FakeCorpus(first=PAYLOADS[:20], second=PAYLOADS[20:])


@pytest.fixture
def store(database_url):
    return Store(Settings(database_url=database_url))


@pytest.fixture
def pgvector_store(store, corpus):
    return PgvectorStore(store, "mine", corpus)


@pytest.fixture(params=["faiss", "pgvector"])
def vector_store(request):
    return FaissVectorStore() if request.param == "faiss" else request.getfixturevalue("pgvector_store")


@pytest.mark.parametrize("max_exact_vectors", [1000, 5], ids=["exact", "approximate"])
def test_search_nearest_matches_brute_force(vector_store, corpus, monkeypatch, max_exact_vectors):
    monkeypatch.setattr(faiss_index, "MAX_EXACT_VECTORS", max_exact_vectors)
    indexes = open_indexes(vector_store, corpus)
    assert list(indexes) == ["answer", "question"]
    for view, index in indexes.items():
        expected = rank_by_brute_force(PAYLOADS, view)
        for k in (1, 7, 100):
            assert index.search_nearest(QUERY, k, None).tolist() == expected[:k]
        for allowed_count in (0, 3, 25):
            allowed_indices = [
                document_index for document_index in expected if document_index < allowed_count
            ]
            assert (
                index.search_nearest(QUERY, 7, np.arange(30) < allowed_count).tolist() == allowed_indices[:7]
            )


def test_get_vectors_returns_each_documents_vectors_in_order(vector_store, corpus):
    index = open_indexes(vector_store, corpus)["question"]
    document_indices = [26, 3, 1, 26]
    vectors, positions = index.get_vectors(np.array(document_indices))
    assert vectors.dtype == np.float32
    for position, document_index in enumerate(document_indices):
        expected = embed_texts(build_view_texts(PAYLOADS[document_index])["question"])
        np.testing.assert_array_equal(vectors[positions == position], expected)
    for indices_without_vectors in ([], [3]):
        vectors, positions = index.get_vectors(np.array(indices_without_vectors, np.int64))
        assert len(vectors) == len(positions) == 0


def test_open_indexes_after_replacement_and_removal_searches_current_documents(vector_store, corpus):
    open_indexes(vector_store, corpus)
    payloads = [*PAYLOADS[5:10], "document 100", "document 101"]
    corpus.sources = {"first": payloads}
    vector_store.delete_stale_vectors()
    index = open_indexes(vector_store, corpus)["answer"]
    assert index.search_nearest(QUERY, 30, None).tolist() == rank_by_brute_force(payloads, "answer")


def test_search_nearest_on_earlier_snapshot_skips_later_documents(vector_store, corpus):
    index = open_indexes(vector_store, corpus)["answer"]
    corpus.sources["third"] = [f"document {number}" for number in range(100, 120)]
    open_indexes(vector_store, corpus)
    assert index.search_nearest(QUERY, 10, None).tolist() == rank_by_brute_force(PAYLOADS, "answer")[:10]


def test_pgvector_large_view_gets_hnsw_index(pgvector_store, store, corpus, monkeypatch):
    monkeypatch.setattr(faiss_index, "MAX_EXACT_VECTORS", 35)
    corpus.sources["third"] = [f"document {number}" for number in range(99, 129, 3)]  # Without questions.
    open_indexes(pgvector_store, corpus)
    [definition] = select_column(store, "SELECT indexdef FROM pg_indexes WHERE indexdef LIKE '%hnsw%'")
    assert "halfvec_ip_ops" in definition
    assert "'answer'" in definition


def test_pgvector_removed_source_is_deleted_from_every_table(pgvector_store, store, corpus):
    open_indexes(pgvector_store, corpus)
    open_indexes(pgvector_store, corpus, replace(EMBEDDING, fingerprint="second"))
    del corpus.sources["first"]
    pgvector_store.delete_stale_vectors()
    counts = [select_column(store, f"SELECT count(DISTINCT key) FROM {name}") for name in list_tables(store)]
    assert counts == [[10], [10]]


def test_pgvector_other_encoders_table_is_dropped_after_change_and_rebuilt_on_use(
    pgvector_store, store, corpus
):
    old_index = open_indexes(pgvector_store, corpus)["answer"]
    [old_table] = list_tables(store)
    new_embedding = replace(EMBEDDING, fingerprint="second")
    open_indexes(pgvector_store, corpus, new_embedding)
    assert old_table in list_tables(store)

    corpus.sources["third"] = ["document 100"]
    open_indexes(pgvector_store, corpus, new_embedding)
    [new_table] = list_tables(store)
    assert new_table != old_table
    assert old_index.search_nearest(QUERY, 5, None).tolist() == rank_by_brute_force(PAYLOADS, "answer")[:5]


@pytest.mark.parametrize("operation", ["open", "delete"])
def test_pgvector_table_of_previous_release_is_dropped(pgvector_store, store, corpus, operation):
    with store.connect() as connection:
        for name, collection in (("space_0123abcd", "mine"), ("space_4567abcd", "other")):
            connection.exec_driver_sql(
                f"CREATE TABLE {name} (shelf bigint, view text, key bigint, vector halfvec(16));"
                f"INSERT INTO spaces VALUES ('{name}', '{collection}');"
                f"INSERT INTO shelves (space, location, digest) VALUES ('{name}', 'removed', 'digest')"
            )
    if operation == "open":
        open_indexes(pgvector_store, corpus)
    else:
        pgvector_store.delete_stale_vectors()
    assert "space_0123abcd" not in list_tables(store)
    assert "space_4567abcd" in list_tables(store)
    assert sorted(select_column(store, "SELECT name FROM spaces")) == sorted(list_tables(store))
