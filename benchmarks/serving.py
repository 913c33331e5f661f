"""Measure the HTTP and MCP interfaces.

Usage: python benchmarks/serving.py DATA [PART...]

The parts are overhead and load; the default is both.
"""

import asyncio
import json
import os
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path
from statistics import median

import question_sets
from common import SETTINGS, TargetTable, run_parts
from mcp import Client, StdioServerParameters

from finguard import KnowledgeBase

COLLECTION = "typed"
ENVIRONMENT = os.environ | {"FINGUARD_HOME": str(SETTINGS.home)}
CLIENT_COUNT = 16
LOAD_SECONDS = 60
SINGLE_CLIENT_SECONDS = 20
HEALTH_CHECK_INTERVAL_SECONDS = 0.2


def load_queries(data_directory: Path) -> list[str]:
    """Return the model-written user-style queries."""
    _, queries = question_sets.load_user_query_set(data_directory)
    return [query.text for query in queries]


@contextmanager
def run_server(data_directory: Path) -> Iterator[str]:
    """Index the benchmark collection, and yield the `host:port` of a server for it."""
    KnowledgeBase(COLLECTION, SETTINGS).add(data_directory / "urdu_finance_qa/records.jsonl")
    command = [sys.executable, "-m", "finguard", "serve", "-c", COLLECTION, "--port", "0", "--no-browser"]
    with subprocess.Popen(command, env=ENVIRONMENT, stderr=subprocess.PIPE, text=True) as process:
        try:
            startup_line = next(line for line in process.stderr if "http://" in line)
            yield startup_line.split("http://")[1].split()[0]
        finally:
            process.terminate()


def send_request(connection: HTTPConnection, path: str, body: dict | None = None) -> bool:
    """Send a POST with `body`, or else a GET, and return whether the status is 200."""
    if body is None:
        connection.request("GET", path)
    else:
        connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
    response = connection.getresponse()
    response.read()
    return response.status == 200


async def measure_search_latencies(address: str, queries: Sequence[str]) -> dict[str, list[float]]:
    """Return each interface's latencies in milliseconds.

    Each query goes through all three interfaces in a rotating order, so that drift and warm caches cancel.
    """
    knowledge_base = KnowledgeBase(COLLECTION, SETTINGS)
    connection = HTTPConnection(address)
    mcp_server = StdioServerParameters(
        command=sys.executable, args=["-m", "finguard", "mcp", "-c", COLLECTION], env=ENVIRONMENT
    )
    latencies_ms = {"Python": [], "HTTP": [], "MCP": []}
    interfaces = deque(latencies_ms)
    async with Client(mcp_server) as mcp_client:
        for query in queries:
            for interface in interfaces:
                start_time = time.perf_counter()
                if interface == "Python":
                    knowledge_base.search(query)
                elif interface == "HTTP":
                    send_request(connection, "/v1/search", {"query": query})
                else:
                    await mcp_client.call_tool("search", {"query": query})
                latencies_ms[interface].append(1000 * (time.perf_counter() - start_time))
            interfaces.rotate(-1)
    return latencies_ms


def measure_overhead(data_directory: Path, targets: TargetTable) -> None:
    """Measure the latency that HTTP and MCP add to a search in Python."""
    with run_server(data_directory) as address:
        latencies_ms = asyncio.run(measure_search_latencies(address, load_queries(data_directory)[::2]))
    targets.add_row("Median search in Python, ms", median(latencies_ms["Python"]))
    for interface in ("HTTP", "MCP"):
        pairs = zip(latencies_ms[interface], latencies_ms["Python"], strict=True)
        overhead_ms = median(latency - baseline for latency, baseline in pairs)
        targets.add_row(f"  {interface} adds, ms", overhead_ms, max_target=5)


def run_client(address: str, queries: list[str], *, start_index: int, seconds: float) -> list[bool]:
    """Search in a loop for `seconds`, and return whether each request succeeded."""
    connection = HTTPConnection(address)
    deadline = time.perf_counter() + seconds
    outcomes = []
    for query in cycle(queries[start_index:] + queries[:start_index]):
        outcomes.append(send_request(connection, "/v1/search", {"query": query}))
        if time.perf_counter() > deadline:
            break
    return outcomes


def measure_load(data_directory: Path, targets: TargetTable) -> None:
    """Measure errors, throughput and health-check latency under concurrent clients."""
    queries = load_queries(data_directory)
    with run_server(data_directory) as address, ThreadPoolExecutor(CLIENT_COUNT) as executor:
        single_client_outcomes = run_client(address, queries, start_index=0, seconds=SINGLE_CLIENT_SECONDS)
        single_client_throughput = len(single_client_outcomes) / SINGLE_CLIENT_SECONDS
        start_time = time.perf_counter()
        futures = [
            executor.submit(
                run_client,
                address,
                queries,
                start_index=client_index * len(queries) // CLIENT_COUNT,
                seconds=LOAD_SECONDS,
            )
            for client_index in range(CLIENT_COUNT)
        ]
        health_connection = HTTPConnection(address)
        health_latencies_ms = []
        while not all(future.done() for future in futures):
            request_time = time.perf_counter()
            send_request(health_connection, "/health")
            health_latencies_ms.append(1000 * (time.perf_counter() - request_time))
            time.sleep(HEALTH_CHECK_INTERVAL_SECONDS)
        outcomes = [outcome for future in futures for outcome in future.result()]
        throughput = len(outcomes) / (time.perf_counter() - start_time)
    targets.add_row(
        f"{CLIENT_COUNT} clients: errors in {len(outcomes):,} searches",
        outcomes.count(False),
        max_target=0,
        digits=0,
    )
    targets.add_row(
        f"  throughput over one client's {single_client_throughput:.0f} a second",
        throughput / single_client_throughput,
        min_target=1,
        digits=2,
    )
    targets.add_row("  slowest health check, ms", max(health_latencies_ms), max_target=100)


if __name__ == "__main__":
    run_parts(__doc__, {"overhead": measure_overhead, "load": measure_load})
