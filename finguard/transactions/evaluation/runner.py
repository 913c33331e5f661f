"""Run the categorizer and its baselines on transactions that are later than the training rows."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from finguard.data.store.store import Store
from finguard.data.transactions import Transaction
from finguard.finetune.heads import HeadConfig
from finguard.models import ModelRegistry, TextEncoder
from finguard.models.cached_encoder import embed_with_cache
from finguard.settings import Settings
from finguard.transactions.descriptors import parse_descriptor
from finguard.transactions.evaluation.baselines import NearestDescriptorBaseline
from finguard.transactions.evaluation.noise import NOISE_FUNCTIONS
from finguard.transactions.evaluation.splits import split_by_time
from finguard.transactions.model.fitting import fit_category_model
from finguard.transactions.model.merchant_analyzer import create_rerank_function
from finguard.transactions.model.model import CategoryModel
from finguard.transactions.results import Prediction

FINGUARD_SYSTEM = "finguard"
_NO_RERANKER_SYSTEM = "no reranker"
_MAX_LOOKUP_MERCHANTS = 200
_LOOKUP_DEPTH = 10
_BASELINE_LOOKUP_DEPTH = 50  # Deeper, because several descriptors collapse into one merchant.


class SystemOutput(NamedTuple):
    """One system's category and confidence for each test row."""

    categories: list[str]
    confidences: list[float]


class LookupQuery(NamedTuple):
    """A known merchant's name, distorted by the noise function `noise`."""

    text: str
    merchant_key: str
    noise: str


@dataclass(frozen=True, kw_only=True)
class EvaluationRun:
    """The unscored outputs of every system.

    Attributes:
        train_rows: The rows that the systems were fitted on.
        test_rows: The rows that they categorized.
        predictions: FinGuard's full prediction for each test row.
        outputs: The output of each system, FinGuard first.
        lookup_queries: The lookups by query id.
        lookup_runs: The ranked merchant keys by system and query id.
    """

    train_rows: Sequence[Transaction]
    test_rows: Sequence[Transaction]
    predictions: list[Prediction]
    outputs: dict[str, SystemOutput]
    lookup_queries: dict[str, LookupQuery]
    lookup_runs: dict[str, dict[str, list[str]]]


def run_systems(
    train_rows: Sequence[Transaction],
    test_rows: Sequence[Transaction] | None,
    *,
    encoder: TextEncoder,
    head_config: HeadConfig,
    settings: Settings,
    store: Store,
    models: ModelRegistry,
    include_baselines: bool,
) -> EvaluationRun:
    """Fit each system and run it on `test_rows`, which default to the latest fifth of `train_rows`."""
    if test_rows is None:
        train_rows, test_rows = split_by_time(train_rows)
    model = fit_category_model(train_rows, encoder=encoder, store=store, head_config=head_config)
    threshold = model.ranker.select_threshold(settings.target_precision)
    predictions = list(model.predict(test_rows, threshold=threshold))
    categories = [prediction.category for prediction in predictions]
    confidences = [prediction.confidence for prediction in predictions]
    outputs = {FINGUARD_SYSTEM: SystemOutput(categories, confidences)}
    queries = _create_lookup_queries(model)
    lookup_runs = _run_lookups(model, queries, models, settings.reranker)

    if include_baselines and train_rows:
        embed = partial(embed_with_cache, encoder=encoder, store=store)
        for name, embed_function in {"tfidf": None, "embedding": embed}.items():
            baseline = NearestDescriptorBaseline(train_rows, embed_function)
            outputs[name] = SystemOutput(*baseline.categorize(test_rows))
            lookup_runs[name] = _run_baseline_lookups(baseline, queries)
    return EvaluationRun(
        train_rows=train_rows,
        test_rows=test_rows,
        predictions=predictions,
        outputs=outputs,
        lookup_queries=queries,
        lookup_runs=lookup_runs,
    )


def _create_lookup_queries(model: CategoryModel) -> dict[str, LookupQuery]:
    rng = random.Random(0)
    all_names = model.merchant_index.list_names()
    names = rng.sample(all_names, min(_MAX_LOOKUP_MERCHANTS, len(all_names)))
    return {
        f"{noise} {index}": LookupQuery(add_noise(name, rng), name.replace(" ", ""), noise)
        for noise, add_noise in NOISE_FUNCTIONS.items()
        for index, name in enumerate(names)
    }


def _run_lookups(
    model: CategoryModel, queries: Mapping[str, LookupQuery], models: ModelRegistry, reranker_name: str
) -> dict[str, dict[str, list[str]]]:
    runs: dict[str, dict[str, list[str]]] = {FINGUARD_SYSTEM: {}, _NO_RERANKER_SYSTEM: {}}
    for query_id, query in queries.items():
        descriptor = parse_descriptor(query.text)
        rerank = create_rerank_function(descriptor.merchant, models, reranker_name)
        for system, rerank_function in {FINGUARD_SYSTEM: rerank, _NO_RERANKER_SYSTEM: None}.items():
            hits = model.find_similar_merchants(descriptor, _LOOKUP_DEPTH, rerank_function)
            runs[system][query_id] = [parse_descriptor(hit.descriptor).key for hit in hits]
    return runs


def _run_baseline_lookups(
    baseline: NearestDescriptorBaseline, queries: Mapping[str, LookupQuery]
) -> dict[str, list[str]]:
    rankings = baseline.find_neighbors([query.text for query in queries.values()], _BASELINE_LOOKUP_DEPTH)
    return {
        query_id: list(dict.fromkeys(parse_descriptor(neighbor.descriptor).key for neighbor in neighbors))
        for query_id, neighbors in zip(queries, rankings, strict=True)
    }
