"""The encoder that is backed by the vector cache."""

from unittest.mock import Mock

import numpy as np
import pytest

from finguard import Settings
from finguard.data.store.store import Store
from finguard.models.cached_encoder import embed_with_cache


def test_embed_with_cache_interrupted_embeds_only_remaining_texts():
    store = Store(Settings())
    texts = [f"Branch {number}" for number in range(140)]
    encoder = Mock(fingerprint="mock")

    def encode_first_batch(batch):
        if encoder.encode.call_count > 1:
            raise KeyboardInterrupt
        return np.ones((len(batch), 2))

    encoder.encode.side_effect = encode_first_batch
    with pytest.raises(KeyboardInterrupt):
        embed_with_cache(texts, encoder, store)
    [first_batch], [second_batch] = (call.args for call in encoder.encode.call_args_list)

    encoder.encode = Mock(side_effect=lambda batch: np.zeros((len(batch), 2)))
    vectors = embed_with_cache(texts, encoder, store)
    assert sorted(encoder.encode.call_args.args[0]) == sorted(second_batch)
    assert vectors[:, 0].tolist() == [text in first_batch for text in texts]
