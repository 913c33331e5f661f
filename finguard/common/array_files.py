"""Save and load named arrays as safetensors files. Every derived index uses this format.

The file's metadata holds a cache key, a checksum, and the arrays' order, dtypes and shapes.
"""

import json
import logging
import mmap
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file
from xxhash import xxh3_64

from finguard.common.arrays import NamedArrays
from finguard.common.atomic_files import write_atomically

_MIN_MAPPED_BYTES = 64 * 2**20
_HEADER_LENGTH_BYTES = 8


def save_arrays(path: Path, cache_key: str, arrays: NamedArrays) -> bool:
    """Replace `path` atomically, and return whether that succeeded.

    A full or read-only disk only logs a warning, because the arrays can be derived again.

    Args:
        path: The file to write. Its directory is created if necessary.
        cache_key: Identifies the inputs from which the arrays were derived.
        arrays: Arrays of any shape, with a numeric, boolean, string or date dtype.
    """
    layout = json.dumps({name: [array.dtype.str, array.shape] for name, array in arrays.items()})
    tensors = {name: _convert_to_tensor(array) for name, array in arrays.items()}
    metadata = {"cache_key": cache_key, "layout": layout, "checksum": _compute_checksum(layout, tensors)}
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with write_atomically(path) as temporary_path:
            save_file(tensors, temporary_path, metadata)
    except (OSError, SafetensorError) as error:
        logging.getLogger("finguard").warning(
            "Cannot save the index in %s: %s. It will be rebuilt at each start.",
            path.parent,
            getattr(error, "strerror", None) or error,
        )
        return False
    return True


def load_arrays(path: Path, cache_key: str, *, mapped: bool = False) -> NamedArrays | None:
    """Return the arrays in `path`, or None if it is missing, corrupt or has another `cache_key`.

    With `mapped`, a large file is memory-mapped: only the pages in use take memory, and processes
    share them.
    """
    try:
        with safe_open(path, "numpy", backend="pread") as reader, path.open("rb") as file:
            metadata = reader.metadata() or {}
            if metadata.get("cache_key") != cache_key:
                return None
            is_mapped = mapped and path.stat().st_size >= _MIN_MAPPED_BYTES
            tensors = _map_tensors(file) if is_mapped else reader.get_tensors()
            if _compute_checksum(metadata["layout"], tensors) != metadata["checksum"]:
                return None
            if is_mapped:  # The checksum made every page resident. A new mapping releases them.
                tensors = _map_tensors(file)
        layout = json.loads(metadata["layout"])
        return {name: tensors[name].view(dtype).reshape(shape) for name, (dtype, shape) in layout.items()}
    except OSError, SafetensorError, KeyError, ValueError:
        return None


def delete_array_files(path: Path, keep: Collection[Path] = ()) -> None:
    """Delete `path` and its siblings whose names start with its stem, except those in `keep`.

    That includes the temporary files of a killed writer. All of them contain users' text.
    """
    for sibling in set(path.parent.glob(f"{path.stem}*")).difference(keep):
        # Windows cannot delete a file that another process has mapped. The next change deletes it.
        with suppress(OSError):
            if sibling.is_dir():
                shutil.rmtree(sibling)
            else:
                sibling.unlink()


def _convert_to_tensor(array: NDArray[Any]) -> NDArray[Any]:
    """Flatten `array`. safetensors has no string or date types, so those become unsigned integers."""
    values = array.ravel()
    return values if array.dtype.kind in "biuf" else values.view(f"u{array.dtype.alignment}")


def _compute_checksum(layout: str, tensors: NamedArrays) -> str:
    checksum = xxh3_64(layout.encode())
    for name in sorted(tensors):
        checksum.update(name.encode())
        checksum.update(tensors[name].view(np.uint8).data)
    return checksum.hexdigest()


def _map_tensors(file: BinaryIO) -> NamedArrays:
    """Memory-map the bytes of each tensor. For NumPy, the safetensors library only returns copies."""
    content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    header_end = _HEADER_LENGTH_BYTES + int.from_bytes(content[:_HEADER_LENGTH_BYTES], "little")
    header = json.loads(content[_HEADER_LENGTH_BYTES:header_end])
    del header["__metadata__"]
    data = np.frombuffer(content, np.uint8)[header_end:]
    return {name: data[slice(*tensor["data_offsets"])] for name, tensor in header.items()}
