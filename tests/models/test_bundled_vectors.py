"""The bundled vectors are current. If these tests fail, run scripts/build_bundled_vectors.py."""

import numpy as np
import pytest

from finguard import Categorizer, KnowledgeBase, Settings
from finguard.models import get_shared_registry
from finguard.models.bundled_vectors import VECTORS_DIRECTORY, load_bundled_vectors
from scripts.build_bundled_vectors import DEFAULT_ENCODER, list_first_run_texts

pytestmark = pytest.mark.real_models


def test_bundled_vectors_match_built_in_texts_and_encoder():
    encoder = get_shared_registry(Settings().cache).get_encoder(DEFAULT_ENCODER)
    texts = list_first_run_texts(encoder)
    vectors = load_bundled_vectors(encoder.fingerprint, texts)
    assert [text for text in texts if text not in vectors] == []
    [path] = VECTORS_DIRECTORY.iterdir()
    assert len(np.load(path)["hashes"]) == len(texts)
    sample = texts[:: len(texts) // 30]
    cosines = np.einsum("nd,nd->n", encoder.encode(sample), [vectors[text] for text in sample])
    assert cosines.min() > 0.995  # int8 kernels differ slightly between CPUs.


def test_first_run_embeds_only_the_users_text(embedded):
    KnowledgeBase().ask("what is raast")
    Categorizer().categorize(["ZXQ TRADERS"])
    assert len(embedded) == 2
