"""Hugging Face Hub datasets. A local directory named OWNER/NAME replaces the Hub."""

import sys
from importlib.util import find_spec
from unittest.mock import Mock

import pytest

from finguard.data.readers.sources import read_source
from finguard.errors import InputError, MissingExtraError

ROWS = [
    {"id": 7, "question": "What is the fee?", "answer": "Rs 23."},
    {"id": 8, "question": "زکوٰۃ کیا ہے؟", "answer": "یہ ڈھائی فیصد ہے۔"},
]


@pytest.fixture
def local_hub(monkeypatch, tmp_path):
    if not find_spec("datasets"):
        pytest.skip("Needs the train extra.")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "datasets")


@pytest.mark.usefixtures("local_hub")
def test_read_source_hub_dataset_reads_all_splits(write):
    write("owner/faq/train.jsonl", ROWS[:1])
    write("owner/faq/test.jsonl", ROWS[1:])
    source = read_source("hf://datasets/owner/faq/")
    assert source.location == source.name == "hf://owner/faq"
    assert [(entry.id, entry.get_question("en")) for entry in source.entries] == [
        (str(row["id"]), row["question"]) for row in ROWS
    ]


@pytest.mark.usefixtures("local_hub")
@pytest.mark.parametrize(
    ("content", "message"), [('{"price": 5}', "needs the columns"), ("{broken", "Cannot load the dataset")]
)
def test_read_source_unusable_hub_dataset_raises(write, content, message):
    write("owner/faq/train.jsonl", content)
    with pytest.raises(InputError, match=message):
        read_source("hf://owner/faq")


@pytest.mark.usefixtures("local_hub")
def test_read_source_hub_dataset_sends_no_download_count_or_telemetry(monkeypatch):
    import datasets.load
    import huggingface_hub.utils

    # The libraries' defaults, which apply if they are imported before FinGuard.
    monkeypatch.setattr("datasets.config.HF_UPDATE_DOWNLOAD_COUNTS", True)
    monkeypatch.setattr("datasets.config.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", False)
    session = Mock()
    monkeypatch.setattr(datasets.load, "get_session", session)
    user_agents = []

    def load_dataset(name):
        datasets.load.increase_load_count(name)
        user_agents.append(huggingface_hub.utils.build_hf_headers(token=False)["user-agent"])
        return {"train": ROWS}

    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    read_source("hf://owner/faq")
    session.assert_not_called()
    [user_agent] = user_agents
    assert "torch/" not in user_agent


def test_read_source_hub_dataset_without_train_extra_raises_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "datasets", None)
    with pytest.raises(MissingExtraError, match="Adding hf://owner/faq needs the train extra"):
        read_source("hf://owner/faq")
