"""On a full disk, a write reports the cause, loses nothing, and succeeds once there is space."""

import random

from finguard import Categorizer, KnowledgeBase, Settings, export_store, import_store
from tests.support.faqs import FAQS
from tests.support.stores import HISTORY, populate_store, read_user_data

# From too little for the first write, to too little for a later stage.
FREE_BYTE_COUNTS = (0, 60_000, 150_000, 300_000, 300_000, 300_000)


def try_command(disk, free_bytes, *arguments):
    """Return whether a command succeeds with `free_bytes` free. If it fails, it must name the cause."""
    with disk.limit_free_space(free_bytes):
        [result] = disk.run_commands(arguments)
    if result.code:
        message = result.err.partition("Error: ")[2]
        assert any(phrase in message for phrase in ("disk", "No space", "too large")), result.err
    return not result.code


def test_add_on_full_disk_is_atomic(disk, write):
    KnowledgeBase("mine").add(write("faq.csv", FAQS))
    path = write("notes.csv", [{"text": f"Branch {number} is open."} for number in range(200)])
    for free_bytes in FREE_BYTE_COUNTS:
        has_succeeded = try_command(disk, free_bytes, "add", path, "-c", "mine")
        assert free_bytes or not has_succeeded
        assert len(KnowledgeBase("mine").list_entries()) in ((204,) if has_succeeded else (4, 204))
    KnowledgeBase("mine").add(path)
    for query, answer in {"lost card": FAQS[0]["answer"], "Branch 199": "Branch 199 is open."}.items():
        assert KnowledgeBase("mine").search(query)[0].text == answer


def test_learn_on_full_disk_is_atomic(disk, write):
    merchant_count = 150
    Categorizer("mine").learn(HISTORY)
    rng = random.Random(0)
    rows = [
        {"descriptor": f"{''.join(rng.choices('ABDEKLMORSU', k=7))} {keyword}", "category": category}
        for category, keyword in rng.choices([("Cafes", "COFFEE"), ("Fuel", "PETROL")], k=merchant_count)
    ]
    for free_bytes in FREE_BYTE_COUNTS:
        has_succeeded = try_command(disk, free_bytes, "learn", write("history.csv", rows), "-c", "mine")
        assert free_bytes or not has_succeeded
        added_count = len(read_user_data(Settings(), "mine")["history"]) - len(HISTORY)
        assert added_count in ((merchant_count,) if has_succeeded else (0, merchant_count))
    assert Categorizer("mine").learn(rows).rows == merchant_count + len(HISTORY)
    assert Categorizer("mine").categorize(rows[:1])[0].category == rows[0]["category"]


def test_correct_on_full_disk_changes_nothing(disk):
    categorizer = Categorizer("mine")
    categorizer.learn(HISTORY)
    categorizer.correct("CHAI CORNER", "Meetings")
    original_data = read_user_data(Settings(), "mine")
    assert not try_command(disk, 0, "correct", "CHAI CORNER", "Snacks", "-c", "mine")
    assert read_user_data(Settings(), "mine") == original_data
    assert try_command(disk, 2**24, "correct", "CHAI CORNER", "Snacks", "-c", "mine")
    assert categorizer.categorize(["CHAI CORNER"])[0].category == "Snacks"


def test_export_and_import_on_full_disk_change_nothing(disk, home, monkeypatch):
    source_settings = Settings(home=home)
    disk_settings = Settings()
    archive_path = disk.directory / "backup.zip"
    populate_store(source_settings, "mine", "zebra")
    export_store(archive_path, settings=source_settings)
    import_store(archive_path)
    original_archive = archive_path.read_bytes()
    original_data = read_user_data(disk_settings, "mine")
    populate_store(source_settings, "mine", "walrus")
    next(home.glob("models/*/model.safetensors")).write_bytes(bytes(2**20))

    with monkeypatch.context() as patch:
        patch.setenv("FINGUARD_HOME", str(home))
        assert not try_command(disk, 500_000, "export", archive_path)
        assert archive_path.read_bytes() == original_archive
        assert sorted(disk.directory.iterdir()) == [archive_path, disk_settings.home]
        assert try_command(disk, 2**24, "export", archive_path)
    assert not try_command(disk, 500_000, "import", archive_path, "--replace")
    assert read_user_data(disk_settings, "mine") == original_data
    assert try_command(disk, 2**24, "import", archive_path, "--replace")
    assert (
        read_user_data(disk_settings, "mine")["entries"] == read_user_data(source_settings, "mine")["entries"]
    )


def test_model_conversion_on_full_disk_leaves_no_partial_model(disk, write, monkeypatch):
    cache_directory = disk.directory / "cache"
    monkeypatch.setenv("FINGUARD_CACHE", str(cache_directory))
    monkeypatch.setenv("FINGUARD_ENCODER", "sentence-transformers/all-MiniLM-L6-v2")
    assert not try_command(disk, 5_000_000, "add", write("faq.csv", FAQS), "-c", "mine")
    assert not list((cache_directory / "models").glob("*/"))
    KnowledgeBase("mine").add(write("faq.csv", FAQS))
    assert KnowledgeBase("mine").search("lost card")[0].id == "card"
