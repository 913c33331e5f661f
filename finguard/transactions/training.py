"""Fine-tune the categorizer: train on the earlier rows, and compare on the latest."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from finguard.common.arrays import BoolArray
from finguard.data.store.activations import Activation
from finguard.data.store.store import Store
from finguard.data.transactions import Transaction
from finguard.errors import InputError
from finguard.finetune.acceptance import FinetuneResult, compare_models
from finguard.finetune.config import Plan
from finguard.finetune.heads import HeadConfig
from finguard.finetune.launcher import train_model, validate_triplet_count
from finguard.finetune.negative_mining import Triplet, export_triplets, mine_hard_negatives
from finguard.models import ModelRegistry, TextEncoder
from finguard.settings import Settings
from finguard.transactions.descriptors import build_encoder_input, parse_descriptor
from finguard.transactions.evaluation.noise import NOISE_FUNCTIONS, misspell_name
from finguard.transactions.evaluation.splits import (
    compute_correct_mask,
    compute_frequency_slices,
    split_by_time,
)
from finguard.transactions.model.fitting import (
    FOLD_FRACTIONS,
    MIN_MERCHANTS_FOR_HEAD,
    fit_category_model,
)
from finguard.transactions.model.history import TrainingHistory, prepare_history
from finguard.transactions.model.label_statistics import LabelStatistics
from finguard.transactions.model.merchant_analyzer import LOOKUP_RANKING, build_query

TRAJECTORY_HEAD = HeadConfig(blocks=Plan.blocks, path_weight=0.5, epochs=20)
_MAX_KNOWN_TEST_ROWS = 20_000


def train_candidate(
    transactions: Sequence[Transaction],
    active: Activation,
    plan: Plan,
    *,
    settings: Settings,
    store: Store,
    models: ModelRegistry,
) -> tuple[FinetuneResult, Activation]:
    """Train a candidate, and compare it with `active` on the merchants that are new in the held-out rows.

    Returns:
        The comparison, and the activation that would put the candidate in use.
    """
    if plan.method == "reranker":
        raise InputError(
            "Categories do not use the reranker. Choose the method fast or full.",
            code="unsupported_method",
            method=plan.method,
        )
    train_rows, test_rows = split_by_time(transactions)
    new_indices, known_indices = _select_test_rows(train_rows, test_rows)
    if plan.method == "fast":
        _validate_merchant_count(train_rows)

    model_directory = None
    if plan.method == "full" or plan.export:
        base = plan.base or active.apply_to_settings(settings).descriptor_encoder
        triplets, merchants = _build_triplets(train_rows, plan, models.get_encoder(base), store)
        validate_triplet_count(triplets, "merchants")
        if plan.export:
            export_triplets(triplets, plan.export)
        if plan.method == "full":
            model_directory = train_model(triplets, merchants, base, plan, store.home)
    if model_directory:
        replacement = settings.descriptor_encoder, model_directory.name
        candidate = replace(active, models={"descriptor_encoder": replacement})
    else:
        candidate = replace(active, parameters=_create_head_config(plan).to_dict())

    scored_rows = [test_rows[index] for index in (*new_indices, *known_indices)]

    def evaluate_activation(activation: Activation) -> tuple[BoolArray, dict[str, float]]:
        model = fit_category_model(
            train_rows,
            encoder=models.get_encoder(activation.apply_to_settings(settings).descriptor_encoder),
            store=store,
            head_config=HeadConfig.from_dict(activation.parameters),
        )
        categories = [prediction.category for prediction in model.predict(scored_rows, threshold=1)]
        return compute_correct_mask(categories, scored_rows), model.extractor.head_metrics

    before, _ = evaluate_activation(active)
    after, head_metrics = evaluate_activation(candidate)
    new_before, known_before = np.split(before, [len(new_indices)])
    new_after, known_after = np.split(after, [len(new_indices)])
    result = compare_models(
        new_before, new_after, [*map(str, new_indices)], {"known merchants": (known_before, known_after)}
    )
    return replace(
        result, model=str(model_directory) if model_directory else None, measures=head_metrics
    ), candidate


def _select_test_rows(
    train_rows: Sequence[Transaction], test_rows: Sequence[Transaction]
) -> tuple[list[int], list[int]]:
    """Return the indices of each new merchant's first row, and of a sample of known merchants' rows."""
    slices = compute_frequency_slices(train_rows, test_rows)
    new_indices = np.flatnonzero(slices["new_merchants"]).tolist()
    known_indices = np.flatnonzero(slices["seen_before"]).tolist()
    if not new_indices:
        raise InputError(
            "The latest fifth of the history has no new merchant on which to compare models.",
            code="no_new_merchants",
            test_row_count=len(test_rows),
        )
    return new_indices, known_indices[:: 1 + len(known_indices) // _MAX_KNOWN_TEST_ROWS]


def _validate_merchant_count(train_rows: Sequence[Transaction]) -> None:
    merchant_count = len({parse_descriptor(row.descriptor).key for row in train_rows})
    if merchant_count < MIN_MERCHANTS_FOR_HEAD:
        raise InputError(
            f"A head needs {MIN_MERCHANTS_FOR_HEAD} merchants before the latest fifth of the history, "
            f"got {merchant_count}.",
            code="too_few_merchants",
            merchant_count=merchant_count,
            min_merchant_count=MIN_MERCHANTS_FOR_HEAD,
        )


def _create_head_config(plan: Plan) -> HeadConfig:
    return replace(
        TRAJECTORY_HEAD,
        blocks=plan.blocks,
        epochs=plan.epochs or TRAJECTORY_HEAD.epochs,
        learning_rate=plan.learning_rate or TRAJECTORY_HEAD.learning_rate,
        seed=plan.seed,
    )


def _build_triplets(
    train_rows: Sequence[Transaction], plan: Plan, encoder: TextEncoder, store: Store
) -> tuple[list[Triplet], list[str]]:
    """Return triplets, and the merchant of each.

    The pairs are noisy, misspelled or of one category. Each negative has another category.
    """
    history = _prepare_first_fold(train_rows, encoder, store)
    index = history.merchant_index
    names = index.list_names()
    statistics = LabelStatistics.build(history.batch, history.labels)
    distributions = statistics.compute_label_distributions(index.keys, index.category_count)
    categories = [history.categories[label] for label in distributions.argmax(1)]
    names_by_category = defaultdict(list)
    for name, category in zip(names, categories, strict=True):
        names_by_category[category].append(name)

    rng = random.Random(plan.seed)
    merchant_ids = rng.sample(range(len(names)), min(len(names), plan.max_pairs))
    queries = (
        build_query(names[merchant_id], index.merchant_embeddings[merchant_id].astype(np.float32))
        for merchant_id in merchant_ids
    )
    negative_ids = mine_hard_negatives(
        index.search_index,
        queries,
        merchant_ids,
        LOOKUP_RANKING,
        categories,
        categories,
        confusable=plan.confusable,
        seed=plan.seed,
    )
    noises = [*NOISE_FUNCTIONS.items(), ("spelling", misspell_name)]
    examples = []
    for merchant_id, negative_id in zip(merchant_ids, negative_ids, strict=True):
        name = names[merchant_id]
        noise_name, add_noise = rng.choice(noises)
        pairs_by_kind = {
            noise_name: (parse_descriptor(add_noise(name, rng)).merchant, name),
            "same category": (name, rng.choice(names_by_category[categories[merchant_id]])),
        }
        for kind, (anchor, positive) in pairs_by_kind.items():
            if negative_id is not None and anchor != positive:
                triplet = Triplet(
                    anchor=build_encoder_input(anchor),
                    positive=build_encoder_input(positive),
                    negative=build_encoder_input(names[negative_id]),
                    label=categories[merchant_id],
                    kind=kind,
                )
                examples.append((triplet, name))
    sample = rng.sample(examples, min(len(examples), plan.max_pairs))
    return [triplet for triplet, _ in sample], [name for _, name in sample]


def _prepare_first_fold(
    train_rows: Sequence[Transaction], encoder: TextEncoder, store: Store
) -> TrainingHistory:
    """Keep the rows of the first fold. The ranker is fitted on later rows, whose labels must not leak."""
    sorted_rows = prepare_history(train_rows, encoder, store).transactions
    return prepare_history(sorted_rows[: int(FOLD_FRACTIONS[0] * len(sorted_rows))], encoder, store)
