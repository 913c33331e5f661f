"""Array type aliases, and operations on CSR offsets and named arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Float32Array = NDArray[np.float32]
type IndexArray = NDArray[np.int64]
type HashArray = NDArray[np.uint64]
type BoolArray = NDArray[np.bool_]
type NamedArrays = dict[str, NDArray[Any]]


def compute_offsets(group_sizes: NDArray[Any]) -> IndexArray:
    """Return CSR offsets: the start of each group, then the end of the last."""
    offsets = np.zeros(len(group_sizes) + 1, np.int64)
    group_sizes.cumsum(out=offsets[1:])
    return offsets


def gather_group_indices(offsets: IndexArray, groups: IndexArray) -> tuple[IndexArray, IndexArray]:
    """Return the concatenated member indices of `groups`, and each group's start in that array."""
    sizes = offsets[groups + 1] - offsets[groups]
    gathered_offsets = compute_offsets(sizes)
    starts = gathered_offsets[:-1]
    return np.repeat(offsets[groups] - starts, sizes) + np.arange(gathered_offsets[-1]), starts


def group_by_segment(
    offsets: IndexArray, indices: IndexArray
) -> Iterator[tuple[int, IndexArray, IndexArray]]:
    """Split global `indices` among the segments that `offsets` delimits.

    Yields:
        For each segment that has any of them: the segment's index, their positions in `indices`,
        and their indices within the segment.
    """
    segment_indices = offsets.searchsorted(indices, "right") - 1
    for segment_index in sorted(set(segment_indices.tolist())):
        positions = np.flatnonzero(segment_indices == segment_index)
        yield segment_index, positions, indices[positions] - offsets[segment_index]


def pack_text(text: str) -> NDArray[np.uint8]:
    """Encode `text` as an array of UTF-8 bytes."""
    return np.frombuffer(text.encode(), np.uint8)


def unpack_text(array: NDArray[np.uint8]) -> str:
    """Decode an array of UTF-8 bytes."""
    return array.tobytes().decode()


def add_key_prefix(prefix: str, arrays: NamedArrays) -> NamedArrays:
    """Rename each array to `{prefix}.{name}`."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def group_by_key_prefix(prefix: str, arrays: NamedArrays) -> dict[str, NamedArrays]:
    """Group the arrays that are named `{prefix}.{group}.{name}` by group, then by name."""
    groups: dict[str, NamedArrays] = {}
    for key, array in arrays.items():
        if key.startswith(f"{prefix}."):
            _, group, name = key.split(".", 2)
            groups.setdefault(group, {})[name] = array
    return groups
