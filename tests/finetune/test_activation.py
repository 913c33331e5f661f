"""When a candidate is activated, and which operations need the train extra."""

from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from finguard import Categorizer, Settings
from finguard.common import extras
from finguard.data.store.activations import Activation, ActivationRepository
from finguard.data.store.store import Store
from finguard.errors import MissingExtraError
from finguard.finetune import Plan
from finguard.finetune.acceptance import compare_models
from finguard.finetune.activation import run_finetuning

CANDIDATE = Activation(parameters={"name": "candidate"})


@pytest.fixture
def activations():
    return ActivationRepository(Store(Settings()), "mine", "qa")


@pytest.fixture
def without_train_extra(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)


def create_trainer(is_better):
    result = compare_models(np.full(8, not is_better), np.full(8, is_better), list("abcdefgh"), {})
    return lambda active: (result, CANDIDATE)


@pytest.mark.parametrize(
    ("is_better", "activate", "expected"), [(True, True, True), (True, False, False), (False, True, False)]
)
def test_run_finetuning_activates_only_proven_and_requested_candidate(
    activations, is_better, activate, expected
):
    prepare_candidate = Mock()
    result = run_finetuning(
        activations,
        Plan(activate=activate),
        train_candidate=create_trainer(is_better),
        prepare_candidate=prepare_candidate,
    )
    assert result.proven is is_better
    assert result.activated is expected
    assert prepare_candidate.called is expected
    assert activations.get_active() == (CANDIDATE if expected else Activation())


def test_run_finetuning_failed_preparation_keeps_active_model(activations):
    with pytest.raises(MemoryError):
        run_finetuning(
            activations,
            Plan(),
            train_candidate=create_trainer(is_better=True),
            prepare_candidate=Mock(side_effect=MemoryError),
        )
    assert activations.get_active() == Activation()


@pytest.mark.parametrize("method", ["fast", "full", "reranker"])
def test_finetune_qa_without_extra_fails_before_embedding(
    products_kb, queries_path, embedded, without_train_extra, method
):
    with pytest.raises(MissingExtraError, match="needs the train extra"):
        products_kb.finetune(Plan(method), queries_path)
    assert embedded == []


@pytest.mark.parametrize("plan", [Plan("full"), Plan(export=Path("triplets"))], ids=["full", "export"])
def test_finetune_transactions_without_extra_raises(without_train_extra, plan):
    with pytest.raises(MissingExtraError, match="needs the train extra"):
        Categorizer("mine").finetune(plan)


def test_undo_finetune_without_extra_succeeds(products_kb, activations, without_train_extra):
    activations.push(CANDIDATE)
    products_kb.undo_finetune()
    assert activations.get_active() == Activation()
