"""BM25, against the formula and against bm25s."""

import math

import bm25s
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from finguard.retrieval.bm25 import Bm25Scorer
from finguard.retrieval.inverted_index import InvertedIndex

TERMS = ["زکوۃ", "bank", "fee", "5", "zkt hsb", "loan"]
CORPORA = st.lists(st.lists(st.sampled_from(TERMS), max_size=8), min_size=1, max_size=8)
QUERIES = st.lists(st.sampled_from([*TERMS, "absent"]), min_size=1, max_size=4)
# Each segment is a list of documents, each with a flag that says whether to keep it.
SEGMENTS = st.lists(
    st.lists(st.tuples(CORPORA, st.booleans()), min_size=1, max_size=4), min_size=1, max_size=3
)


def compute_reference_bm25(corpus, query, k1=1.2, b=0.75):
    """Return Lucene's BM25, divided by the sum of the query terms' IDF."""
    average_length = sum(map(len, corpus)) / len(corpus) or 1
    document_frequencies = [sum(term in document for document in corpus) for term in query]
    idfs = [math.log(1 + (len(corpus) - count + 0.5) / (count + 0.5)) for count in document_frequencies]
    scores = []
    for document in corpus:
        length_norm = k1 * (1 - b + b * len(document) / average_length)
        saturations = [document.count(term) / (document.count(term) + length_norm) for term in query]
        scores.append(math.sumprod(idfs, saturations) / sum(idfs))
    return scores


def compute_scores(documents, query):
    """Score all documents, and check that both scoring methods agree."""
    scorer = Bm25Scorer([InvertedIndex.build(documents)], query)
    scores = scorer.score_segment(0)
    assert scorer.score_documents(0, np.arange(len(documents))) == pytest.approx(scores, abs=1e-6)
    return scores


def build_query(terms):
    return [{term: 1.0} for term in terms]


@given(CORPORA, QUERIES)
def test_bm25_single_windows_matches_formula(corpus, query):
    scores = compute_scores([[document] for document in corpus], build_query(query))
    assert scores == pytest.approx(compute_reference_bm25(corpus, query), abs=1e-5)


def test_bm25_random_corpus_is_proportional_to_bm25s():
    rng = np.random.default_rng(0)
    corpus = [rng.choice(TERMS, rng.integers(1, 30)).tolist() for _ in range(50)]
    reference = bm25s.BM25(k1=1.2, b=0.75, method="lucene")
    reference.index(corpus, show_progress=False)
    expected = reference.get_scores(TERMS[:3])
    scores = compute_scores([[document] for document in corpus], build_query(TERMS[:3]))
    assert scores / scores.max() == pytest.approx(expected / expected.max(), abs=1e-5)


@given(CORPORA, CORPORA, QUERIES)
def test_bm25_multiple_windows_scores_best_window(first_windows, second_windows, query):
    window_scores = compute_reference_bm25(first_windows + second_windows, query)
    expected = [max(window_scores[: len(first_windows)]), max(window_scores[len(first_windows) :])]
    assert compute_scores([first_windows, second_windows], build_query(query)) == pytest.approx(
        expected, abs=1e-5
    )


@given(SEGMENTS, QUERIES)
def test_bm25_separate_or_merged_segments_match_single_index(segments, terms):
    query = build_query(terms)
    selections = []
    kept_segments = []
    for segment in segments:
        documents = [document for document, _ in segment]
        keep_mask = np.array([True, *(keep for _, keep in segment[1:])])
        selections.append((InvertedIndex.build(documents), keep_mask))
        kept_segments.append([documents[index] for index in np.flatnonzero(keep_mask)])
    expected = compute_scores([document for segment in kept_segments for document in segment], query)

    scorer = Bm25Scorer([InvertedIndex.build(segment) for segment in kept_segments], query)
    separate_scores = np.concatenate([scorer.score_segment(index) for index in range(len(segments))])
    assert separate_scores == pytest.approx(expected, abs=1e-6)
    merged_scores = Bm25Scorer([InvertedIndex.merge(selections)], query).score_segment(0)
    assert merged_scores == pytest.approx(expected, abs=1e-6)


def test_bm25_word_with_alternatives_counts_only_best():
    documents = [[["fee", "x"]], [["charge", "x"]], [["fee", "charge"]], [["y", "x"]]]
    fee, charge, both, neither = compute_scores(documents, [{"fee": 1.0, "charge": 0.5}])
    assert both == pytest.approx(fee)
    assert charge == pytest.approx(fee / 2)
    assert fee > neither == 0
