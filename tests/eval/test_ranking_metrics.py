import numpy as np
import pytest
import pytrec_eval
from hypothesis import given, settings
from hypothesis import strategies as st

from finguard.errors import InputError
from finguard.eval import evaluate, format_trec_run, per_query

DOCUMENT_IDS = st.sampled_from([f"d{index}" for index in range(12)])
RANKINGS = st.lists(DOCUMENT_IDS, min_size=1, unique=True)
GAINS = st.dictionaries(DOCUMENT_IDS, st.integers(1, 3), min_size=1)
TREC_MEASURES = {"accuracy": "success", "recall": "recall", "ndcg": "ndcg_cut", "map": "map_cut"}


@settings(max_examples=60)
@given(st.lists(st.tuples(RANKINGS, GAINS), min_size=1, max_size=5), st.integers(1, 12))
def test_per_query_on_exported_run_equals_trec_eval(queries, k):
    run = {f"q{index}": ranking for index, (ranking, _) in enumerate(queries)}
    judgements = {f"q{index}": gains for index, (_, gains) in enumerate(queries)}
    measures = {f"{measure}.{k}" for measure in TREC_MEASURES.values()} | {"recip_rank"}
    trec_run = pytrec_eval.parse_run(format_trec_run(run, "my run"))
    trec_results = pytrec_eval.RelevanceEvaluator(judgements, measures).evaluate(trec_run)
    trec_keys = {f"{name}@{k}": f"{measure}_{k}" for name, measure in TREC_MEASURES.items()}
    for metric, trec_key in (trec_keys | {"mrr@12": "recip_rank"}).items():
        expected = [trec_results[query_id][trec_key] for query_id in run]
        assert per_query(run, judgements, metric) == pytest.approx(expected)


def test_evaluate_random_runs_equal_sentence_transformers():
    from sentence_transformers.sentence_transformer.evaluation import InformationRetrievalEvaluator

    rng = np.random.default_rng(0)
    corpus = {f"d{index}": "text" for index in range(30)}
    run = {f"q{index}": rng.permutation(list(corpus)).tolist() for index in range(40)}
    relevant_ids = {query_id: set(rng.choice(list(corpus), rng.integers(1, 6)).tolist()) for query_id in run}
    cutoffs = dict.fromkeys(
        ["accuracy_at_k", "precision_recall_at_k", "mrr_at_k", "ndcg_at_k", "map_at_k"], (5, 10)
    )
    evaluator = InformationRetrievalEvaluator(dict.fromkeys(run, "text"), corpus, relevant_ids, **cutoffs)
    expected = evaluator.compute_metrics(
        [
            [{"corpus_id": document_id, "score": -rank} for rank, document_id in enumerate(ranking)]
            for ranking in run.values()
        ]
    )
    judgements = {query_id: dict.fromkeys(ids, 1) for query_id, ids in relevant_ids.items()}
    for name in ("accuracy", "recall", "mrr", "ndcg", "map"):
        for k in (5, 10):
            [actual] = evaluate(run, judgements, [f"{name}@{k}"]).values()
            assert actual == pytest.approx(expected[f"{name}@k"][k])


def test_evaluate_missing_query_scores_zero_and_duplicate_counts_once():
    results = evaluate({"a": ["x", "x"]}, {"a": {"x": 1, "y": 1}, "b": {"x": 1}}, ["recall@2"])
    assert results == {"recall@2": 0.25}


@pytest.mark.parametrize("metric", ["ndcg", "ndcg@0", "speed@3"])
def test_evaluate_invalid_metric_raises_with_its_name(metric):
    with pytest.raises(InputError, match=f"'{metric}' is not a metric"):
        evaluate({}, {"a": {"x": 1}}, [metric])


def test_evaluate_no_relevant_document_raises():
    with pytest.raises(InputError, match="No query has a relevant document"):
        evaluate({"a": ["x"]}, {"a": {"x": 0}}, ["mrr@10"])
