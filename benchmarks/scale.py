"""Measure search at scale.

Usage: python benchmarks/scale.py DATA [PART...]

The parts are small, medium and large (10,000, 100,000 and a million passages), and unstructured (a million
random vectors); the default is all. The passages and their vectors are synthetic: see synthetic_passages.py.
Their store persists in the benchmarks' cache, and takes 8 GB and about 25 minutes to fill.
"""

import json
import random
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean, median
from unittest.mock import patch

import numpy as np
from common import SETTINGS, TargetTable, run_in_subprocess, run_parts, run_timed_command
from question_sets import load_user_query_set
from synthetic_passages import PassageGenerator, SyntheticVectorRegistry

from finguard import KnowledgeBase, Settings
from finguard.qa.analyzer import analyze_query
from finguard.qa.filters import build_filter_mask
from finguard.retrieval import bm25_search
from finguard.retrieval.faiss_index import FaissIndex, VectorSegment
from finguard.retrieval.index import Index
from finguard.retrieval.retriever import retrieve
from finguard.retrieval.segments import MAX_SEGMENT_DOCUMENTS
from finguard.retrieval.vector_index import VectorIndex

SCALE_SETTINGS = Settings(home=SETTINGS.home / "scale", database_url=None)
PASSAGES_PER_FILE = 100_000
QUERY_COUNT = 100
DENSE_DEPTH = 30
MAX_FIRST_STAGE_MS = 50
MIN_RECALL_PERCENT = 95
MAX_MEMORY_GB = 8
FILTERS = {
    "no filter": {},
    "half allowed": {"half": "h0"},
    "one topic allowed": {"topic": "islamic_finance"},
    "one in 1,000 allowed": {"branch": "b7"},
}


@dataclass(frozen=True, kw_only=True)
class FilterResult:
    """The first stage's median latency under one filter, and recall@10 against exact search in percent."""

    milliseconds: float
    recall: float
    dense_recall: float


class BruteForceIndex:
    """An exact `VectorIndex` for fixed queries, whose cosines are computed in advance as one batch."""

    def __init__(self, index: VectorIndex, document_count: int, queries: Sequence[np.ndarray]) -> None:
        self.get_vectors = index.get_vectors
        query_matrix = np.array(queries)
        cosines = np.full((document_count, len(queries)), -1, np.float32)
        for document_indices in np.array_split(np.arange(document_count), document_count // 10_000 + 1):
            vectors, positions = index.get_vectors(document_indices)
            _, offsets = np.unique(positions, return_index=True)
            cosines[document_indices] = np.maximum.reduceat(vectors @ query_matrix.T, offsets)
        self._cosines = {query.tobytes(): column for query, column in zip(queries, cosines.T, strict=True)}

    def search_nearest(self, query: np.ndarray, k: int, allowed_mask: np.ndarray | None) -> np.ndarray:
        """Return the indices of the `k` nearest documents in `allowed_mask`, nearest first."""
        cosines = self._cosines[query.tobytes()]
        if allowed_mask is not None:
            cosines = np.where(allowed_mask, cosines, -np.inf)
        top_indices = np.argpartition(-cosines, k)[:k]
        top_indices = top_indices[np.argsort(-cosines[top_indices])]
        return top_indices[np.isfinite(cosines[top_indices])]


def measure_latency(function: Callable, inputs: Iterable) -> tuple[list, float]:
    """Call `function` on each input. Return the results, and the median milliseconds."""
    results = []
    durations = []
    for argument in inputs:
        start_time = time.perf_counter()
        results.append(function(argument))
        durations.append(time.perf_counter() - start_time)
    return results, 1000 * median(durations)


def compute_recall(actual_rankings: Sequence[np.ndarray], exact_rankings: Sequence[np.ndarray]) -> float:
    """Return the mean percentage of the exact top ten that is in the actual top ten."""
    pairs = zip(actual_rankings, exact_rankings, strict=True)
    return 100 * fmean(np.isin(exact[:10], actual[:10]).mean() for actual, exact in pairs)


def sample_queries(data_directory: Path) -> list[str]:
    """Return a fixed sample of the user-style queries."""
    _, queries = load_user_query_set(data_directory)
    return [query.text for query in random.Random(0).sample(queries, QUERY_COUNT)]


def add_passages(
    knowledge_base: KnowledgeBase, generator: PassageGenerator, name: str, numbers: range
) -> float:
    """Add the passages `numbers` as the source `name`, and return the seconds that took."""
    lines = [json.dumps(generator.generate_row(number), ensure_ascii=False) + "\n" for number in numbers]
    content = "".join(lines).encode()
    start_time = time.perf_counter()
    knowledge_base.add_upload(name, content)
    return time.perf_counter() - start_time


def fill_collection(data_directory: Path, size: int, settings: Settings = SCALE_SETTINGS) -> float | None:
    """Add `size` passages. Return the seconds that took, or None if an earlier run added some."""
    generator = PassageGenerator(data_directory)
    knowledge_base = KnowledgeBase(f"passages-{size}", settings, models=SyntheticVectorRegistry(generator))
    existing_names = {source.name for source in knowledge_base.sources()}
    seconds = sum(
        add_passages(
            knowledge_base, generator, f"{start}.jsonl", range(start, min(size, start + PASSAGES_PER_FILE))
        )
        for start in range(0, size, PASSAGES_PER_FILE)
        if f"{start}.jsonl" not in existing_names
    )
    return None if existing_names else seconds


def measure_search(
    texts: list[str], size: int, settings: Settings = SCALE_SETTINGS
) -> tuple[dict[str, FilterResult], float]:
    """Return the first stage's result under each filter, and the milliseconds of a whole search."""
    knowledge_base = KnowledgeBase(f"passages-{size}", settings)
    knowledge_base.warm_up()
    searcher = knowledge_base.get_searcher()
    index = searcher.index
    config = replace(searcher.ranking_config, mmr_penalty=0, rerank_depth=0)
    queries = [searcher.build_query(analyze_query(text)) for text in texts]
    brute_force = BruteForceIndex(index.vector_indexes["answer"], size, [query.vector for query in queries])
    exact_index = Index(index.segments, index.baseline_similarity, {"answer": brute_force})

    def run_first_stage(index, filters, query):
        return retrieve(index, query, config, 10, build_filter_mask(filters, index)).indices

    results = {}
    for name, filters in FILTERS.items():
        rankings, milliseconds = measure_latency(partial(run_first_stage, index, filters), queries)
        with patch.object(bm25_search, "MAX_EXHAUSTIVE_DOCUMENTS", size):
            exact_rankings = [run_first_stage(exact_index, filters, query) for query in queries]
        allowed_mask = build_filter_mask(filters, index)
        dense_rankings, exact_dense_rankings = (
            [vector_index.search_nearest(query.vector, DENSE_DEPTH, allowed_mask) for query in queries]
            for vector_index in (index.vector_indexes["answer"], brute_force)
        )
        results[name] = FilterResult(
            milliseconds=milliseconds,
            recall=compute_recall(rankings, exact_rankings),
            dense_recall=compute_recall(dense_rankings, exact_dense_rankings),
        )
    _, search_milliseconds = measure_latency(knowledge_base.search, texts)
    return results, search_milliseconds


def measure_update(
    data_directory: Path, size: int, settings: Settings = SCALE_SETTINGS
) -> tuple[float, float]:
    """Return the seconds to add 100 passages, and to remove them."""
    generator = PassageGenerator(data_directory)
    knowledge_base = KnowledgeBase(f"passages-{size}", settings, models=SyntheticVectorRegistry(generator))
    knowledge_base.warm_up()
    add_seconds = add_passages(knowledge_base, generator, "more.jsonl", range(size, size + 100))
    start_time = time.perf_counter()
    knowledge_base.remove_by_name("more.jsonl")
    knowledge_base.warm_up()
    return add_seconds, time.perf_counter() - start_time


def report_search(results: dict[str, FilterResult], search_milliseconds: float, targets: TargetTable) -> None:
    """Record the output of `measure_search`."""
    for name, result in results.items():
        targets.add_row(f"first stage, {name}, ms", result.milliseconds, max_target=MAX_FIRST_STAGE_MS)
        targets.add_row(f"  recall@10 ({name})", result.recall, min_target=MIN_RECALL_PERCENT)
        targets.add_row(f"  dense recall@10 ({name})", result.dense_recall, min_target=MIN_RECALL_PERCENT)
    targets.add_row("a whole search, encoder and reranker included, ms", search_milliseconds)


def report_update(add_seconds: float, remove_seconds: float, targets: TargetTable) -> None:
    """Record the output of `measure_update`."""
    targets.add_row("adding 100 passages, s", add_seconds, digits=2)
    targets.add_row("removing them, s", remove_seconds, digits=2)


def benchmark_passages(size: int, data_directory: Path, targets: TargetTable) -> None:
    """Fill, search and update a collection of `size` passages, each step in a process of its own."""
    targets.add_row("passages", size, digits=0)
    fill_seconds, fill_memory_gb = run_in_subprocess(fill_collection, data_directory, size)
    search_results, search_memory_gb = run_in_subprocess(measure_search, sample_queries(data_directory), size)
    report_search(*search_results, targets)
    targets.add_row(
        "peak memory while searching, the exact reference included, GB",
        search_memory_gb,
        max_target=MAX_MEMORY_GB,
    )
    (add_seconds, remove_seconds), _ = run_in_subprocess(measure_update, data_directory, size)
    report_update(add_seconds, remove_seconds, targets)
    if fill_seconds:
        targets.add_row("adding all of them, s", fill_seconds)
        targets.add_row("  peak memory, GB", fill_memory_gb, max_target=MAX_MEMORY_GB)
        targets.add_row("  times as long as adding 100", fill_seconds / add_seconds, digits=0)
    command = run_timed_command(
        "search", "zakat ka hisab", "-c", f"passages-{size}", home=SCALE_SETTINGS.home
    )
    targets.add_row("`finguard search` from a cold start, s", command.seconds)


def benchmark_random_vectors(data_directory: Path, targets: TargetTable, size: int = 1_000_000) -> None:
    """Measure the worst case for approximate search, which no encoder produces."""
    rng = np.random.default_rng(0)

    def generate_unit_vectors(count: int) -> np.ndarray:
        vectors = rng.standard_normal((count, 768), np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    segment_sizes = np.diff([*range(0, size, MAX_SEGMENT_DOCUMENTS), size])
    index = FaissIndex(
        [
            VectorSegment.build(generate_unit_vectors(count).astype(np.float16), np.ones(count))
            for count in segment_sizes
        ]
    )
    queries = list(generate_unit_vectors(QUERY_COUNT))
    brute_force = BruteForceIndex(index, size, queries)
    rankings, milliseconds = measure_latency(
        lambda query: index.search_nearest(query, DENSE_DEPTH, None), queries
    )
    exact_rankings = [brute_force.search_nearest(query, DENSE_DEPTH, None) for query in queries]
    targets.add_row(f"{size:,} random vectors: dense search, ms", milliseconds, max_target=MAX_FIRST_STAGE_MS)
    targets.add_row("  recall@10", compute_recall(rankings, exact_rankings), min_target=MIN_RECALL_PERCENT)


if __name__ == "__main__":
    run_parts(
        __doc__,
        {
            "small": partial(benchmark_passages, 10_000),
            "medium": partial(benchmark_passages, 100_000),
            "large": partial(benchmark_passages, 1_000_000),
            "unstructured": benchmark_random_vectors,
        },
    )
