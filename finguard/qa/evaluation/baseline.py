"""The baseline that a standard tutorial builds. It runs in a child process, on torch in float32.

It fuses multilingual mpnet and rank-bm25 on whitespace tokens by reciprocal rank, applies MMR, and
reranks ten passages with the cross-encoder. Its parameters are the customary defaults, and are not fitted.
"""

import json
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from rank_bm25 import BM25Okapi
from sentence_transformers import CrossEncoder

from finguard.common.arrays import Float32Array
from finguard.common.child_process import emit_event, run_child_main
from finguard.data.store.store import Store
from finguard.models.cached_encoder import embed_with_cache
from finguard.models.conversion.torch_models import FloatEncoder, download_model
from finguard.settings import Settings

_ENCODER_NAME = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
_RERANKER_NAME = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
_FUSION_DEPTH = 30
_RERANK_DEPTH = 10
_RRF_K = 60
_MMR_LAMBDA = 0.7


def rank_queries(task_path: str, home: str) -> None:
    """Emit the ranked ids and the latency in seconds of each query in the JSON file `task_path`."""
    task = json.loads(Path(task_path).read_bytes())
    ids, passages = zip(*task["passages"], strict=True)
    encoder = FloatEncoder(_ENCODER_NAME)
    reranker = CrossEncoder(str(download_model(_RERANKER_NAME)), device="cpu")
    vectors = embed_with_cache(passages, encoder, Store(Settings(home=Path(home), database_url=None)))
    bm25 = BM25Okapi([passage.lower().split() for passage in passages])

    def search_passages(query: str) -> list[str]:
        cosines = np.einsum("pd,d->p", vectors, encoder.encode([query])[0])
        fused_scores = _fuse_ranks([cosines, bm25.get_scores(query.lower().split())], len(passages))
        indices = _select_by_mmr(fused_scores, vectors)
        logits = reranker.predict([(query, passages[index]) for index in indices], show_progress_bar=False)
        return list(dict.fromkeys(ids[indices[rank]] for rank in np.argsort(-logits)))

    search_passages("warm up")
    for query in task["queries"]:
        start_time = time.perf_counter()
        ranked_ids = search_passages(query)
        emit_event("ranked", json.dumps([ranked_ids, time.perf_counter() - start_time]))


def _fuse_ranks(score_arrays: Iterable[NDArray[np.floating]], passage_count: int) -> NDArray[np.float64]:
    fused_scores = np.zeros(passage_count)
    for scores in score_arrays:
        top_indices = np.argsort(-scores, kind="stable")[:_FUSION_DEPTH]
        fused_scores[top_indices] += 1 / (_RRF_K + 1 + np.arange(len(top_indices)))
    return fused_scores


def _select_by_mmr(scores: NDArray[np.float64], vectors: Float32Array) -> list[int]:
    remaining_indices = np.argsort(-scores, kind="stable")[:_FUSION_DEPTH].tolist()
    selected_indices: list[int] = []
    while remaining_indices and len(selected_indices) < _RERANK_DEPTH:
        cosines = np.einsum("rd,sd->rs", vectors[remaining_indices], vectors[selected_indices])
        relevance = _MMR_LAMBDA * scores[remaining_indices] / scores.max()
        marginal_relevance = relevance - (1 - _MMR_LAMBDA) * cosines.max(1, initial=0)
        selected_indices.append(remaining_indices.pop(int(marginal_relevance.argmax())))
    return selected_indices


if __name__ == "__main__":
    run_child_main(rank_queries)
