"""Corrupt indexes and models, and a changed encoder."""

import os
import random
import shutil
from pathlib import Path

import pytest

from finguard import Categorizer, FinGuardError, KnowledgeBase, Settings
from finguard.models.model_directory import write_checksums
from finguard.models.onnx_runtime import OnnxEncoder
from tests.support.faqs import FAQS
from tests.support.stores import HISTORY, write_other_encoder


def flip_middle_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0x10
    path.write_bytes(content)


CORRUPTIONS = {
    "emptied": lambda path: path.write_bytes(b""),
    "truncated": lambda path: os.truncate(path, path.stat().st_size // 2),
    "flipped": flip_middle_bit,
    "deleted": Path.unlink,
}


def populate_both_tasks(write, settings=None):
    KnowledgeBase("mine", settings).add(write("faq.csv", FAQS))
    Categorizer("mine", settings).learn(HISTORY)


def run_both_tasks(settings=None):
    """Return a search result and a prediction, from new instances."""
    [prediction] = Categorizer("mine", settings).categorize(["RAVI PETROL"])
    return KnowledgeBase("mine", settings).search("lost card"), prediction


def list_index_files(home):
    paths = [path for path in (home / "indexes").rglob("*") if path.is_file() and path.stat().st_size]
    assert paths
    return sorted(paths)


def test_index_corrupt_is_rebuilt_without_embedding(each_store, write, home, embedded):
    populate_both_tasks(write)
    embedded.clear()
    expected = run_both_tasks()
    query_texts = set(embedded)
    for name, corrupt in CORRUPTIONS.items():
        for path in list_index_files(home):
            corrupt(path)
        assert run_both_tasks() == expected, name
    shutil.rmtree(home / "indexes")
    assert run_both_tasks() == expected
    assert set(embedded) == query_texts


def test_index_with_flipped_header_bit_changes_no_result(write, home):
    """The start and end of a file describe its layout, which a checksum of the data would not cover."""
    populate_both_tasks(write)
    expected = run_both_tasks()
    rng = random.Random(0)
    for _ in range(60):
        for path in list_index_files(home):
            content = bytearray(path.read_bytes())
            content[rng.randrange(-min(len(content), 2000), min(len(content), 200))] ^= 1 << rng.randrange(8)
            path.write_bytes(content)
        assert run_both_tasks() == expected


def test_encoder_change_mixes_no_vectors_and_is_reversible(each_store, write, tmp_path, embedded):
    populate_both_tasks(write)
    embedded.clear()
    original = run_both_tasks()
    query_count = len(embedded)
    # It has the same dimension count, so mixed vectors would raise no error.
    overrides = dict.fromkeys(("encoder", "descriptor_encoder"), str(write_other_encoder(tmp_path / "other")))
    search_result, prediction = run_both_tasks(Settings(**overrides))
    assert search_result != original[0] and prediction != original[1]
    embedded.clear()
    assert run_both_tasks() == original and len(embedded) == query_count

    fresh_settings = Settings(home=tmp_path / "fresh", database_url=None, **overrides)
    populate_both_tasks(write, fresh_settings)
    expected_result, expected_prediction = run_both_tasks(fresh_settings)
    expected_scores = [hit.score for hit in expected_result]
    assert [hit.score for hit in search_result] == pytest.approx(expected_scores, abs=0.01)
    assert prediction.confidence == pytest.approx(expected_prediction.confidence, abs=0.001)


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_converted_model_corrupt_is_not_loaded(tmp_path, corruption):
    intact_directory = shutil.copytree(Settings().encoder, tmp_path / "intact")
    file_names = [path.name for path in intact_directory.iterdir()]
    write_checksums(intact_directory)
    OnnxEncoder(intact_directory)
    for name in file_names:
        directory = shutil.copytree(intact_directory, tmp_path / f"with-{name}")
        CORRUPTIONS[corruption](directory / name)
        with pytest.raises(FinGuardError, match=f"with-{name} is .*Delete"):
            OnnxEncoder(directory)
