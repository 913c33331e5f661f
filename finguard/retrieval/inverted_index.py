"""An inverted index of raw term frequencies, which can be filtered and merged without the text."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from finguard.common.arrays import (
    BoolArray,
    Float32Array,
    HashArray,
    IndexArray,
    NamedArrays,
    compute_offsets,
)

_MAX_TERM_FREQUENCY = 255


def hash_texts(texts: Iterable[str]) -> HashArray:
    """Return the 64-bit XXH3 hash of each text."""
    return np.array([xxh3_64_intdigest(text.encode(errors="replace")) for text in texts], np.uint64)


@dataclass(frozen=True, kw_only=True, eq=False)
class InvertedIndex:
    """Postings in CSR form. The indexed unit is a window, and each document has at least one.

    Attributes:
        term_hashes: The vocabulary as sorted hashes, so that millions of terms load without parsing.
        posting_offsets: The start of each term's postings, followed by the end of the last.
        window_indices: The window of each posting, ascending within a term.
        term_frequencies: The term frequency of each posting.
        window_lengths: The number of terms in each window.
        window_counts: The number of windows in each document.
    """

    term_hashes: HashArray
    posting_offsets: IndexArray
    window_indices: NDArray[np.int32]
    term_frequencies: NDArray[np.uint8]
    window_lengths: Float32Array
    window_counts: NDArray[np.int32]

    @classmethod
    def build(cls, documents: Sequence[Sequence[Sequence[str]]]) -> InvertedIndex:
        """Index `documents`. Each is a list of windows, and each window is a list of terms."""
        from scipy.sparse import csr_array  # Slow to import, and searching does not need it.

        documents = [windows or [[]] for windows in documents]
        windows = list(chain.from_iterable(documents))
        window_lengths = np.array([len(window) for window in windows])
        vocabulary = defaultdict[str, int](count().__next__)
        token_count = window_lengths.sum()
        term_ids = np.fromiter(
            map(vocabulary.__getitem__, chain.from_iterable(windows)), np.int32, token_count
        )
        term_hashes, sorted_ids = np.unique(hash_texts(vocabulary), return_inverse=True)
        matrix = csr_array(
            (np.ones(token_count, np.int32), sorted_ids[term_ids], compute_offsets(window_lengths)),
            shape=(len(windows), len(term_hashes)),
        ).T.tocsr()
        matrix.sum_duplicates()
        window_counts = np.array([len(document) for document in documents])
        return cls._from_matrix(term_hashes, matrix, window_lengths, window_counts)

    @classmethod
    def merge(cls, selections: Sequence[tuple[InvertedIndex, BoolArray]]) -> InvertedIndex:
        """Concatenate the documents that each mask selects from its index."""
        from scipy.sparse import csr_array, hstack

        term_hashes = np.unique(np.concatenate([index.term_hashes for index, _ in selections]))
        matrices = []
        window_lengths = []
        for index, document_mask in selections:
            posting_counts = np.zeros(len(term_hashes), np.int32)
            posting_counts[term_hashes.searchsorted(index.term_hashes)] = np.diff(index.posting_offsets)
            matrix = csr_array(
                (
                    index.term_frequencies,
                    index.window_indices,
                    compute_offsets(posting_counts).astype(np.int32),
                ),
                shape=(len(term_hashes), len(index.window_lengths)),
            )
            window_mask = np.repeat(document_mask, index.window_counts)
            matrices.append(matrix if window_mask.all() else matrix[:, np.flatnonzero(window_mask)])
            window_lengths.append(index.window_lengths[window_mask])
        window_counts = np.concatenate([index.window_counts[mask] for index, mask in selections])
        return cls._from_matrix(
            term_hashes, hstack(matrices, "csr"), np.concatenate(window_lengths), window_counts
        )

    @classmethod
    def from_arrays(cls, arrays: NamedArrays) -> InvertedIndex:
        """Restore an index from the output of `to_arrays`, without copying."""
        return cls(**arrays)

    def to_arrays(self) -> NamedArrays:
        """Return the arrays to save, by field name."""
        return {
            "term_hashes": self.term_hashes,
            "posting_offsets": self.posting_offsets,
            "window_indices": self.window_indices,
            "term_frequencies": self.term_frequencies,
            "window_lengths": self.window_lengths,
            "window_counts": self.window_counts,
        }

    @cached_property
    def window_offsets(self) -> IndexArray:
        """The index of each document's first window, followed by the number of windows."""
        return compute_offsets(self.window_counts)

    @cached_property
    def total_length(self) -> float:
        """The number of terms in all windows."""
        return float(self.window_lengths.sum(dtype=np.float64))

    @property
    def has_multiple_windows(self) -> bool:
        """Whether any document has more than one window."""
        return len(self.window_lengths) > len(self.window_counts)

    def get_posting_ranges(self, term_hashes: HashArray) -> tuple[IndexArray, IndexArray]:
        """Return the start and end of each term's postings. An unknown term's range is empty."""
        starts = self.posting_offsets[self.term_hashes.searchsorted(term_hashes, "left")]
        ends = self.posting_offsets[self.term_hashes.searchsorted(term_hashes, "right")]
        return starts, ends

    def match_terms(self, term_hashes: HashArray) -> BoolArray:
        """Return the mask of the windows that contain any of the terms."""
        window_mask = np.zeros(len(self.window_lengths), bool)
        for start, end in zip(*self.get_posting_ranges(term_hashes), strict=True):
            window_mask[self.window_indices[start:end]] = True
        return window_mask

    @classmethod
    def _from_matrix(
        cls, term_hashes: HashArray, matrix: Any, window_lengths: NDArray[Any], window_counts: NDArray[Any]
    ) -> InvertedIndex:
        """Convert a CSR matrix of terms by windows, dropping the terms that have no postings."""
        term_mask = np.diff(matrix.indptr) > 0
        return cls(
            term_hashes=term_hashes[term_mask],
            posting_offsets=matrix.indptr[np.concatenate([[True], term_mask])],
            window_indices=matrix.indices.astype(np.int32, copy=False),
            term_frequencies=matrix.data.clip(max=_MAX_TERM_FREQUENCY).astype(np.uint8, copy=False),
            window_lengths=window_lengths.astype(np.float32),
            window_counts=window_counts.astype(np.int32),
        )
