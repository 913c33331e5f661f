"""Ranking metrics, defined as in trec_eval and named like `ndcg@10`."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from finguard.errors import InputError

type Run = Mapping[str, Sequence[str]]
"""The ranked document ids for each query id."""
type Qrels = Mapping[str, Mapping[str, float]]
"""The gain of each judged document id, for each query id. A document with a positive gain is relevant."""


def _compute_dcg(gains: Sequence[float]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1))


def _find_relevant_ranks(gains: Sequence[float]) -> list[int]:
    return [rank for rank, gain in enumerate(gains, 1) if gain > 0]


def _sum_precisions(gains: Sequence[float]) -> float:
    return sum(hit_count / rank for hit_count, rank in enumerate(_find_relevant_ranks(gains), 1))


# Each function takes the gains of the top k documents, all positive gains in descending order, and k.
_METRIC_FUNCTIONS: dict[str, Callable[[list[float], list[float], int], float]] = {
    "accuracy": lambda gains, ideal_gains, k: float(any(gains)),
    "recall": lambda gains, ideal_gains, k: len(_find_relevant_ranks(gains)) / len(ideal_gains),
    "mrr": lambda gains, ideal_gains, k: 1 / min(_find_relevant_ranks(gains), default=math.inf),
    "ndcg": lambda gains, ideal_gains, k: _compute_dcg(gains) / _compute_dcg(ideal_gains[:k]),
    "map": lambda gains, ideal_gains, k: _sum_precisions(gains) / len(ideal_gains),
}


def _parse_metric(metric: str) -> tuple[str, int]:
    match = re.fullmatch(r"([a-z]+)@([1-9]\d{0,3})", metric.strip().lower())
    if not match or match[1] not in _METRIC_FUNCTIONS:
        raise InputError(
            f"{metric!r} is not a metric. Expected NAME@K, with K from 1 to 9999 "
            f"and NAME one of: {', '.join(_METRIC_FUNCTIONS)}.",
            code="invalid_metric",
            metric=metric,
        )
    return match[1], int(match[2])


def list_answerable_queries(judgements: Qrels) -> list[str]:
    """Return the ids of the queries that have a relevant document, in the order of `judgements`."""
    return [query_id for query_id, gains in judgements.items() if any(gain > 0 for gain in gains.values())]


def per_query(run: Run, judgements: Qrels, metric: str) -> NDArray[np.float64]:
    """Compute `metric` for each query that has a relevant document, in the order of `judgements`.

    A query that is missing from `run` scores zero, and a repeated document counts once.
    """
    metric_name, k = _parse_metric(metric)
    values = []
    for query_id in list_answerable_queries(judgements):
        remaining_gains = {
            document_id: gain for document_id, gain in judgements[query_id].items() if gain > 0
        }
        ideal_gains = sorted(remaining_gains.values(), reverse=True)
        gains = [remaining_gains.pop(document_id, 0.0) for document_id in run.get(query_id, ())[:k]]
        values.append(_METRIC_FUNCTIONS[metric_name](gains, ideal_gains, k))
    if not values:
        raise InputError(
            "No query has a relevant document in judgements, so there is nothing to score.",
            code="no_relevant_documents",
            query_count=len(judgements),
        )
    return np.array(values)


def evaluate(run: Run, judgements: Qrels, metrics: Iterable[str]) -> dict[str, float]:
    """Return the mean of each metric over the queries that have a relevant document."""
    return {metric: float(per_query(run, judgements, metric).mean()) for metric in metrics}


def format_trec_run(run: Run, system_name: str) -> Iterator[str]:
    """Yield the lines of a TREC run file. Scores strictly decrease, because trec_eval sorts by them."""
    for query_id, document_ids in run.items():
        for rank, document_id in enumerate(dict.fromkeys(document_ids), 1):
            fields = (query_id, "Q0", document_id, str(rank), f"{1 / rank:.6f}", system_name)
            yield " ".join("_".join(field.split()) for field in fields)
