"""Saving, loading and deleting array files."""

import mmap
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from finguard.common import array_files
from finguard.common.array_files import delete_array_files, load_arrays, save_arrays

ARRAYS = st.lists(
    arrays(st.sampled_from(["u1", "f2", "i8", "U3", "?", "M8[D]"]), array_shapes(min_dims=0, min_side=0)),
    max_size=4,
)


@given(ARRAYS, st.booleans(), st.data())
def test_load_arrays_returns_saved_arrays_and_detects_any_bit_flip(tmp_path_factory, values, mapped, data):
    path = tmp_path_factory.getbasetemp() / "saved.index"
    expected = {f"array{-index}": array.T for index, array in enumerate(values)}
    assert save_arrays(path, "key", expected)
    with patch.object(array_files, "_MIN_MAPPED_BYTES", 0):
        actual = load_arrays(path, "key", mapped=mapped)
        assert list(actual) == list(expected)
        for name, array in expected.items():
            np.testing.assert_array_equal(actual[name], array, strict=True)
            assert actual[name].flags.aligned
        assert load_arrays(path, "another key") is None

        content = bytearray(path.read_bytes())
        content[data.draw(st.integers(0, len(content) - 1))] ^= 1
        path.write_bytes(content)
        assert load_arrays(path, "key", mapped=mapped) is None


@pytest.mark.parametrize(("min_mapped_bytes", "is_mapped"), [(1000, True), (10**6, False)])
def test_load_arrays_maps_only_large_files(tmp_path, monkeypatch, min_mapped_bytes, is_mapped):
    monkeypatch.setattr(array_files, "_MIN_MAPPED_BYTES", min_mapped_bytes)
    save_arrays(tmp_path / "a.index", "key", {"values": np.arange(1000)})
    buffer = load_arrays(tmp_path / "a.index", "key", mapped=True)["values"]
    while isinstance(buffer, np.ndarray):
        buffer = buffer.base
    assert isinstance(getattr(buffer, "obj", buffer), mmap.mmap) == is_mapped


@pytest.mark.parametrize("length", [0, 5, 20, -1])
def test_load_arrays_truncated_file_returns_none(tmp_path, length):
    path = tmp_path / "a.index"
    save_arrays(path, "key", {"values": np.arange(10)})
    path.write_bytes(path.read_bytes()[:length])
    assert load_arrays(path, "key") is None


def test_load_arrays_missing_file_returns_none(tmp_path):
    assert load_arrays(tmp_path / "absent.index", "key") is None


def test_save_arrays_unwritable_directory_warns_and_returns_false(tmp_path, caplog):
    (tmp_path / "indexes").write_text("A file, so nothing can be created under it.")
    assert not save_arrays(tmp_path / "indexes" / "a.index", "key", {"values": np.arange(3)})
    assert "Cannot save the index" in caplog.text


def test_save_arrays_failed_write_keeps_previous_file(tmp_path, caplog):
    resource = pytest.importorskip("resource")
    path = tmp_path / "a.index"
    save_arrays(path, "key", {"values": np.arange(3)})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, limits[1]))
    try:
        assert not save_arrays(path, "key", {"values": np.arange(10**6)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "Cannot save the index" in caplog.text
    assert load_arrays(path, "key")["values"].tolist() == [0, 1, 2]
    assert list(tmp_path.iterdir()) == [path]


def test_delete_array_files_removes_segments_and_temporary_directories(tmp_path):
    (tmp_path / "qa-1.index.part123").mkdir()
    for name in ("qa-1.index", "qa-1-a.index", "qa-1-b.index", "qa-1.index.part123/qa-1.index", "qa-2.index"):
        (tmp_path / name).touch()
    delete_array_files(tmp_path / "qa-1.index", keep=[tmp_path / "qa-1-b.index"])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["qa-1-b.index", "qa-2.index"]
