"""Opening collections in a `Workspace`."""

import pytest

from finguard import Settings
from finguard.application.workspace import Workspace
from finguard.data.store.store import Store
from finguard.errors import NotFoundError
from tests.support.faqs import FAQS
from tests.support.recording_models import RecordingRegistry


def test_open_collection_unknown_name_raises_unless_created():
    workspace = Workspace("mine")
    with pytest.raises(NotFoundError, match="'typo'") as error:
        workspace.open_collection("typo")
    assert error.value.fields["collections"] == ["mine", "default"]
    assert workspace.open_collection("typo", create=True).knowledge_base.collection == "typo"


def test_open_collection_evicts_least_recently_used():
    workspace = Workspace("mine")
    active_collection = workspace.open_collection()
    idle_collection = workspace.open_collection("idle", create=True)
    for index in range(20):
        workspace.open_collection(f"other{index}", create=True)
        assert workspace.open_collection() is active_collection
    assert workspace.open_collection("idle", create=True) is not idle_collection


def test_open_collection_opens_no_further_store(monkeypatch):
    workspace = Workspace("mine")
    monkeypatch.setattr(Store, "__init__", lambda *_, **__: pytest.fail("A second Store was opened."))
    collection = workspace.open_collection()
    assert collection.categorizer is collection.knowledge_base.categorizer


def test_workspace_injected_registry_serves_both_facades(write):
    models = RecordingRegistry(Settings())
    collection = Workspace("mine", models=models).open_collection()
    collection.knowledge_base.add(write("faq.csv", FAQS))
    collection.categorizer.categorize(["ZORBLAX"])
    encoded_text = " ".join(text for texts in models.encoder_calls for text in texts).lower()
    assert "lost debit card" in encoded_text
    assert "zorblax" in encoded_text
