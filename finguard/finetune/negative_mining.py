"""Mine hard negatives with the retrieval engine, and split and export the resulting triplets."""

import random
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from finguard.common.extras import require_train_extra
from finguard.common.progress import create_progress_bar
from finguard.errors import InputError
from finguard.retrieval.index import Index
from finguard.retrieval.retriever import Query, RankingConfig, retrieve

_POOL_SIZE = 10
_NEAR_MISS_DEPTH = 3
_MAX_NEGATIVE_SIMILARITY = 0.85  # A document more similar to the positive is probably relevant too.
_CONFUSION_BOOST = 4  # The extra sampling weight of the most confusable category.


@dataclass(frozen=True)
class Triplet:
    """A training example, with its texts exactly as the model receives them.

    Triplets with the same `label` are never each other's negatives. `kind` names the augmentation.
    """

    anchor: str
    positive: str
    negative: str
    label: str
    kind: str

    def to_dict(self) -> dict[str, str]:
        """Serialize the triplet. The keys are the columns of an exported dataset."""
        return {
            "anchor": self.anchor,
            "positive": self.positive,
            "negative": self.negative,
            "label": self.label,
            "kind": self.kind,
        }


def mine_hard_negatives(
    index: Index,
    queries: Iterable[Query],
    positive_indices: Sequence[int],
    config: RankingConfig,
    labels: Sequence[str],
    categories: Sequence[str],
    *,
    confusable: Collection[tuple[str, str]] = (),
    seed: int = 0,
) -> list[int | None]:
    """For each query, sample a highly ranked irrelevant document. The result is None if there is none.

    Args:
        index: The documents.
        queries: The anchors.
        positive_indices: The relevant document of each query.
        config: The fusion weights. MMR and reranking are skipped.
        labels: The label of each document. One with the positive's label is never a negative.
        categories: The category of each document.
        confusable: Pairs of categories across which negatives are preferred. By default, they are
            inferred from the top-ranked irrelevant documents.
        seed: The sampling seed.
    """
    pools = _retrieve_pools(index, queries, positive_indices, config, labels)
    positive_categories = [categories[positive_index] for positive_index in positive_indices]
    if confusable:
        confusion_counts = Counter(
            pair for first, second in confusable for pair in ((first, second), (second, first))
        )
    else:
        confusion_counts = Counter(
            (category, categories[document_index])
            for category, pool in zip(positive_categories, pools, strict=True)
            for document_index in pool[:_NEAR_MISS_DEPTH]
        )
    max_counts = {category: count for (category, _), count in reversed(confusion_counts.most_common())}

    rng = random.Random(seed)
    negative_indices: list[int | None] = []
    for category, pool in zip(positive_categories, pools, strict=True):
        counts = [confusion_counts[category, categories[document_index]] for document_index in pool]
        boosts = [1 + _CONFUSION_BOOST * count / max_counts.get(category, 1) for count in counts]
        weights = [boost / rank for rank, boost in enumerate(boosts, 1)]
        negative_indices.append(rng.choices(pool, weights)[0] if pool else None)
    return negative_indices


def is_held_out(group_id: str, fraction: float, salt: str = "") -> bool:
    """Decide by hash whether a group, such as a merchant, is held out. More data never changes that."""
    return random.Random(zlib.crc32(f"{salt}{group_id}".encode())).random() < fraction


def export_triplets(triplets: Sequence[Triplet], directory: Path) -> None:
    """Save `triplets` as a dataset that `datasets.load_from_disk` opens."""
    require_train_extra("Exporting triplets")
    import datasets

    try:
        datasets.Dataset.from_list([triplet.to_dict() for triplet in triplets]).save_to_disk(directory)
    except OSError as error:
        raise InputError(
            f"Cannot write the triplets to {directory}: {error}.",
            code="triplet_export_failed",
            directory=str(directory),
        ) from error


def _retrieve_pools(
    index: Index,
    queries: Iterable[Query],
    positive_indices: Sequence[int],
    config: RankingConfig,
    labels: Sequence[str],
) -> list[list[int]]:
    """Return each query's top documents that neither share the positive's label nor duplicate it."""
    _, label_ids = np.unique(labels, return_inverse=True)
    config = replace(config, mmr_penalty=0, rerank_depth=0)
    pools = []
    with create_progress_bar("Mining", len(positive_indices), "query", delay=3) as progress_bar:
        for query, positive_index in zip(queries, positive_indices, strict=True):
            allowed_mask = label_ids != label_ids[positive_index]
            pool = retrieve(index, query, config, _POOL_SIZE, allowed_mask).indices[:_POOL_SIZE]
            similarities = index.compute_similarity_matrix(np.append(positive_index, pool))[0, 1:]
            pools.append(pool[similarities < _MAX_NEGATIVE_SIMILARITY].tolist())
            progress_bar.update()
    return pools
