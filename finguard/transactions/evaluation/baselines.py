"""The nearest-neighbor baseline: copy the most frequent category of the most similar raw descriptor."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.feature_extraction.text import TfidfVectorizer

from finguard.data.transactions import Transaction

_BATCH_SIZE = 500


class Neighbor(NamedTuple):
    """A descriptor of the history, with its most frequent category and its cosine to the query."""

    descriptor: str
    category: str
    cosine: float


class NearestDescriptorBaseline:
    """Compares descriptors by `embed`, which defaults to TF-IDF of character 3- to 5-grams."""

    def __init__(
        self, history: Sequence[Transaction], embed: Callable[[list[str]], Any] | None = None
    ) -> None:
        category_counts = defaultdict[str, Counter[str]](Counter)
        for row in history:
            category_counts[row.descriptor][row.category or ""] += 1
        self._descriptors = list(category_counts)
        self._categories = [max(counts, key=counts.__getitem__) for counts in category_counts.values()]
        self._embed = embed or (
            TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5)).fit(self._descriptors).transform
        )
        self._transposed_vectors = self._embed(self._descriptors).T

    def find_neighbors(self, descriptors: Sequence[str], k: int) -> list[list[Neighbor]]:
        """Return the `k` nearest distinct descriptors for each of `descriptors`, nearest first."""
        neighbors = []
        for batch in batched(descriptors, _BATCH_SIZE, strict=False):
            cosine_matrix = self._embed(list(batch)) @ self._transposed_vectors
            for cosines in cosine_matrix.toarray() if issparse(cosine_matrix) else cosine_matrix:
                top_indices = np.argpartition(-cosines, min(k, len(cosines)) - 1)[:k]
                neighbors.append(
                    [
                        Neighbor(self._descriptors[index], self._categories[index], float(cosines[index]))
                        for index in top_indices[np.argsort(-cosines[top_indices])]
                    ]
                )
        return neighbors

    def categorize(self, rows: Sequence[Transaction]) -> tuple[list[str], list[float]]:
        """Return each row's category, and its cosine clipped to [0, 1] as the confidence."""
        descriptors = list(dict.fromkeys(row.descriptor for row in rows))
        neighbors = dict(zip(descriptors, self.find_neighbors(descriptors, 1), strict=True))
        nearest = [neighbors[row.descriptor][0] for row in rows]
        confidences = [min(1.0, max(0.0, neighbor.cosine)) for neighbor in nearest]
        return [neighbor.category for neighbor in nearest], confidences
