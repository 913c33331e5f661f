"""A trained model keeps one fingerprint, so that its cached vectors and its query adapter stay in use."""

import hashlib
import shutil

import numpy as np
import pytest

from finguard import KnowledgeBase, Settings, copy_store, export_store, import_store
from finguard.data.store import model_artifacts, replication
from finguard.data.store.activations import Activation, ActivationRepository
from finguard.data.store.store import Store
from finguard.finetune import Plan, launcher
from finguard.finetune.negative_mining import Triplet
from finguard.models import ModelRegistry
from finguard.models.conversion.download import download_model
from tests.support.faqs import FAQS
from tests.support.stores import read_files, serialize_adapter


@pytest.fixture
def model_directory(write):
    write("home/models/full-1/config.json", "{}")
    return write("home/models/full-1/model.safetensors", "weights").parent


def test_model_without_fingerprint_file_keeps_vectors_and_adapter_on_other_machine(
    home, tmp_path, write, database_url, embedded, monkeypatch
):
    monkeypatch.setenv("FINGUARD_CACHE", str(tmp_path / "cache"))
    settings = Settings()
    directory = home / "models" / "full-1"
    shutil.copytree(download_model("sentence-transformers/all-MiniLM-L6-v2"), directory)
    # The formula of FinGuard 0.1.0, under whose result its users' vectors and adapters are stored.
    paths = sorted([*directory.glob("*.json"), directory / "model.safetensors"])
    attributes = repr([(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in paths])
    revision = hashlib.sha256(attributes.encode()).hexdigest()
    fingerprint = hashlib.sha256(f"{directory.resolve()}|{revision}|1".encode()).hexdigest()[:16]
    assert ModelRegistry(settings.cache).get_encoder(str(directory)).fingerprint == fingerprint

    activations = ActivationRepository(Store(settings), "mine", "qa")
    models = {"encoder": (settings.encoder, directory.name)}
    activations.push(Activation(models))
    KnowledgeBase("mine").add(write("faq.csv", FAQS))
    plain_result = KnowledgeBase("mine").search("lost card")
    activations.push(Activation(models, {"adapts": fingerprint}, serialize_adapter(np.eye(384, k=1))))
    adapted_result = KnowledgeBase("mine").search("lost card")
    assert adapted_result != plain_result

    export_store(tmp_path / "backup.zip")
    import_store(tmp_path / "backup.zip", settings=Settings(home=tmp_path / "restored"))
    copy_store(settings=Settings(home=tmp_path / "restored", database_url=database_url))
    shutil.rmtree(home)
    embedded.clear()
    replica_settings = Settings(home=tmp_path / "replica", database_url=database_url)
    result = KnowledgeBase("mine", replica_settings).search("lost card")
    assert embedded == ["lost card"]
    assert [hit.id for hit in result] == [hit.id for hit in adapted_result]
    scores = np.array([[hit.score for hit in hits] for hits in (result, adapted_result, plain_result)])
    assert np.linalg.norm(scores[0] - scores[1]) < np.linalg.norm(scores[0] - scores[2]) / 10


def test_activated_model_is_uploaded_once_and_reaches_replica(
    model_directory, database_url, tmp_path, monkeypatch
):
    monkeypatch.setattr(replication, "MAX_PART_BYTES", 3)
    fingerprint = model_artifacts.get_fingerprint(model_directory)
    store = Store(Settings(database_url=database_url))
    writing_transactions = set()
    for collection in ("mine", "mine", "other"):
        activation = Activation({"encoder": ("a/model", model_directory.name)})
        ActivationRepository(store, collection, "qa").push(activation)
        with store.begin_transaction() as connection:
            writing_transactions.update(connection.exec_driver_sql("SELECT xmin::text FROM files").scalars())
    assert len(writing_transactions) == 1

    replica_settings = Settings(home=tmp_path / "replica", database_url=database_url, encoder="a/model")
    replica_directory = replica_settings.home / "models" / model_directory.name
    activation = ActivationRepository(Store(replica_settings), "mine", "qa").get_active()
    assert activation.apply_to_settings(replica_settings).encoder == str(replica_directory)
    assert read_files(replica_directory) == read_files(model_directory)
    assert model_artifacts.get_fingerprint(replica_directory) == fingerprint
    assert model_artifacts.get_fingerprint(model_directory) == fingerprint
    # An unchanged revision means that the model is not converted again.
    assert model_artifacts.compute_directory_revision(model_directory) == fingerprint.revision


def test_fingerprint_file_is_valid_only_for_unchanged_model(model_directory, tmp_path):
    model_artifacts.write_content_fingerprint(model_directory)
    copy_directory = shutil.copytree(model_directory, tmp_path / "copy", copy_function=shutil.copy)
    (copy_directory / "README.md").write_text("An edited model card.")
    assert model_artifacts.get_fingerprint(copy_directory) == model_artifacts.get_fingerprint(model_directory)
    (copy_directory / "model.safetensors").write_text("Weights")
    assert model_artifacts.read_fingerprint(copy_directory) is None
    for content in ('{"name": ', "[]", '{"name": "trained"}'):
        (model_directory / model_artifacts.FINGERPRINT_FILE_NAME).write_text(content)
        assert model_artifacts.read_fingerprint(model_directory) is None


def test_newly_trained_model_has_content_fingerprint(model_directory, tmp_path, monkeypatch):
    def copy_model(module, arguments, description):
        shutil.copytree(model_directory, f"{arguments[0]}/model", copy_function=shutil.copy)
        return ()

    monkeypatch.setattr(launcher, "run_child_process", copy_model)
    triplets = [
        Triplet(anchor="anchor", positive="positive", negative="negative", label="label", kind="kind")
    ]
    first, second = (
        model_artifacts.get_fingerprint(
            launcher.train_model(triplets, ["unit"], "a/model", Plan("full"), home)
        )
        for home in (tmp_path, tmp_path / "home")
    )
    assert first == second
