"""Two processes write concurrently while a server reads."""

from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from starlette.testclient import TestClient

from finguard import Categorizer, KnowledgeBase, Settings
from finguard.api.http import add_security_middleware, create_api
from finguard.application.workspace import Workspace
from tests.support.stores import PROCESS_CONTEXT, read_user_data

ROUND_COUNT = 6
ROW_COUNT = 5
MERCHANTS_BY_WRITER = {"north": "RAVI FUEL", "south": "NOOR GROCER"}


def write_round(settings, writer_name, round_index):
    """Replace a source that both writers use, and add a source, transactions and a correction."""
    rows = [f"Counter {index} of {writer_name} {round_index}" for index in range(ROW_COUNT)]
    for name in ("shared.csv", f"{writer_name}{round_index}.csv"):
        KnowledgeBase("mine", settings).add_upload(name, "\n".join(["text", *rows]).encode())
    categorizer = Categorizer("mine", settings)
    transaction = {"descriptor": MERCHANTS_BY_WRITER[writer_name], "category": writer_name}
    categorizer.learn([transaction | {"amount": 10 * round_index + index + 1} for index in range(ROW_COUNT)])
    categorizer.correct(f"{writer_name} kiosk", f"Round {round_index}")


def write_remaining_rounds(settings, writer_name):
    for round_index in range(1, ROUND_COUNT):
        write_round(settings, writer_name, round_index)


def count_visible_rows(client):
    """Return the server's entry and transaction counts, and assert that it sees no partial write."""

    def fetch_hits(path, **body):
        response = client.post(f"/v1/{path}", json=body)
        assert response.status_code == 200, response.text
        return response.json()["hits"]

    hits = fetch_hits("search", query="counter", k=100)
    row_counts = Counter((hit["source"], hit["text"].partition(" of ")[2]) for hit in hits)
    assert set(row_counts.values()) == {ROW_COUNT}
    assert sum(hit["source"] == "shared.csv" for hit in hits) == ROW_COUNT
    examples = [
        fetch_hits("lookup", descriptor=merchant, k=1)[0] for merchant in MERCHANTS_BY_WRITER.values()
    ]
    assert [example["category"] for example in examples] == list(MERCHANTS_BY_WRITER)
    assert all(example["rows"] % ROW_COUNT == 0 for example in examples)
    return len(hits), sum(example["rows"] for example in examples)


def test_server_with_concurrent_writers_sees_only_complete_writes(each_store):
    settings = Settings()
    for writer_name in MERCHANTS_BY_WRITER:
        write_round(settings, writer_name, 0)
    # With no tokens, a local client has the write role, whose lookups are not redacted.
    app = add_security_middleware(
        create_api(Workspace("mine", settings)), {}, upload_paths=(), blocked_paths=()
    )
    client = TestClient(app, "http://127.0.0.1:7860")
    observed_counts = {count_visible_rows(client)}
    with ProcessPoolExecutor(len(MERCHANTS_BY_WRITER), PROCESS_CONTEXT) as executor:
        futures = [executor.submit(write_remaining_rounds, settings, name) for name in MERCHANTS_BY_WRITER]
        while not all(future.done() for future in futures):
            observed_counts.add(count_visible_rows(client))
        for future in futures:
            future.result()
    write_count = len(MERCHANTS_BY_WRITER) * ROUND_COUNT
    assert count_visible_rows(client) == ((write_count + 1) * ROW_COUNT, write_count * ROW_COUNT)
    assert len(observed_counts) > 2  # The server did read between writes.
    assert len(set(read_user_data(settings, "mine")["corrections"])) == write_count
