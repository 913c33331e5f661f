"""Saving and loading the segments of an index."""

import numpy as np
import pytest

from finguard.retrieval.segment_storage import IndexManifest, SegmentStorage
from finguard.retrieval.segments import IndexDocument, Segment, compact_segments
from tests.retrieval.vectors import generate_unit_vectors


def build_segment(*payloads):
    documents = [
        IndexDocument(
            payload, "faq", {"z": [payload], "a": []}, {"words": [payload.split()]}, [(payload, "yes")], key
        )
        for key, payload in enumerate(payloads)
    ]
    return Segment.build(documents, lambda texts: generate_unit_vectors(0, len(texts)))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "indexes" / "qa-0123.index"


def test_load_after_save_restores_segments_and_view_order(path):
    segment = build_segment("زکوٰۃ nisab", "annual fee")
    SegmentStorage(path).save(IndexManifest("config", {"faq.csv": "digest"}, [segment]))
    manifest = SegmentStorage(path).load()
    assert manifest.config_fingerprint == "config"
    assert manifest.digests == {"faq.csv": "digest"}
    [loaded_segment] = manifest.segments
    np.testing.assert_equal(loaded_segment.to_arrays(), segment.to_arrays())
    assert list(loaded_segment.dense) == ["z", "a"]
    assert loaded_segment.get_payload(0) == "زکوٰۃ nisab"


def test_load_with_missing_segment_keeps_others_and_clears_digests(path):
    SegmentStorage(path).save(IndexManifest("config", {"a": "1"}, [build_segment("a"), build_segment("b")]))
    next(path.parent.glob("qa-0123-*")).unlink()
    manifest = SegmentStorage(path).load()
    assert len(manifest.segments) == 1
    assert manifest.digests == {}


def test_save_over_index_of_previous_release_deletes_its_files(path):
    path.parent.mkdir()
    old_content = bytes.fromhex("9c1e5b7ad2034f61") + b'["segments 1", [["json", "|u1", [2]]]]\n'.ljust(
        56, b"\0"
    )
    path.write_bytes(old_content + b"[]")
    old_segment_path = path.with_name("qa-0123-abcdef.index")
    old_segment_path.write_bytes(old_content)
    storage = SegmentStorage(path)
    assert storage.load() == IndexManifest()
    storage.save(IndexManifest("config", {}, [build_segment("a")]))
    assert not old_segment_path.exists()
    assert len(SegmentStorage(path).load().segments) == 1


def test_save_after_removal_leaves_no_trace_of_document(path):
    storage = SegmentStorage(path)
    manifest = storage.save(IndexManifest("config", {}, [build_segment("confidential", "public")]))
    storage.save(IndexManifest("config", {}, compact_segments(manifest.segments, [np.array([False, True])])))
    content = b"".join(file.read_bytes() for file in path.parent.iterdir())
    assert b"public" in content
    assert b"confidential" not in content
