"""Quantized dense search and pruned BM25, against exact search."""

from unittest.mock import patch

import numpy as np
import pytest

from finguard.retrieval import bm25_search, faiss_index
from finguard.retrieval.index import Index
from finguard.retrieval.retriever import Query, RankingConfig, retrieve
from finguard.retrieval.segments import IndexDocument, Segment

TOPIC_COUNT = 40
CONFIG = RankingConfig(
    weights={"kind": {"view": 3, "document": 2, "window": 2}},
    duplicate_threshold=1,
    mmr_penalty=0,
    rerank_margin={"kind": 0},
    rerank_depth=0,
    rerank_weight=0,
)


@pytest.fixture(scope="module")
def corpus():
    """An exact and an approximate index of the same 6,000 documents, and one query per topic."""
    rng = np.random.default_rng(0)
    centroids = rng.normal(size=(TOPIC_COUNT, 96))
    zipf_weights = 1 / np.arange(1, 2001)

    def generate_item(topic, word_count):
        vector = centroids[topic] + rng.normal(size=96)
        word_ids = rng.choice(2000, word_count, p=zipf_weights / zipf_weights.sum())
        words = [*(f"w{word_id}" for word_id in word_ids), f"topic{topic}"]
        return (vector / np.linalg.norm(vector)).astype(np.float32), words

    items = {str(number): generate_item(number % TOPIC_COUNT, 20) for number in range(6000)}
    documents = [
        IndexDocument(
            name, "kind", {"view": [name]}, {"document": [words], "window": [words[:10], words[10:]]}
        )
        for name, (_, words) in items.items()
    ]

    def embed_texts(names):
        return np.array([items[name][0] for name in names])

    def build_index():
        batches = documents[:3000], documents[3000:5900], documents[5900:]
        return Index([Segment.build(batch, embed_texts) for batch in batches], 0)

    exact_index = build_index()
    with patch.object(faiss_index, "MAX_EXACT_VECTORS", 1000):
        approximate_index = build_index()
    assert [segment.dense["view"].is_exact for segment in approximate_index.segments] == [False, False, True]
    queries = [
        Query(vector, {name: [{word: 1.0} for word in words] for name in ("document", "window")})
        for vector, words in (generate_item(topic, 5) for topic in range(TOPIC_COUNT))
    ]
    return exact_index, approximate_index, queries


def compute_top_scores(index, queries, allowed_mask):
    """Return the scores of each query's top ten, by query index and document index."""
    scores = {}
    for query_index, query in enumerate(queries):
        ranking = retrieve(index, query, CONFIG, 10, allowed_mask)
        for document_index, score in zip(ranking.indices[:10], ranking.scores, strict=False):
            scores[query_index, document_index] = score
    return scores


@pytest.mark.parametrize("allowed_fraction", [None, 0.5, 0.1, 0.001, 0])
def test_retrieve_large_index_has_high_recall_and_exact_scores(corpus, allowed_fraction, monkeypatch):
    exact_index, approximate_index, queries = corpus
    allowed_mask = None
    if allowed_fraction is not None:
        allowed_mask = np.random.default_rng(1).random(len(exact_index)) < allowed_fraction
    expected = compute_top_scores(exact_index, queries, allowed_mask)

    monkeypatch.setattr(bm25_search, "MAX_EXHAUSTIVE_DOCUMENTS", 1000)
    monkeypatch.setattr(bm25_search, "_MAX_SCANNED_POSTINGS", 3000)
    actual = compute_top_scores(approximate_index, queries, allowed_mask)
    common_hits = expected.keys() & actual.keys()
    assert len(actual) == len(expected)
    assert len(common_hits) >= 0.97 * len(expected)
    assert [actual[hit] for hit in common_hits] == pytest.approx(
        [expected[hit] for hit in common_hits], abs=1e-5
    )
    assert allowed_mask is None or all(allowed_mask[document_index] for _, document_index in actual)
