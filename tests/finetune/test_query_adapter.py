"""The fast method for questions, and the loading of query adapters."""

import io
import random
import uuid

import datasets
import numpy as np
import pytest

from finguard import FinGuardError, KnowledgeBase
from finguard.data.readers.queries import read_judged_queries
from finguard.data.store.activations import Activation, ActivationRepository
from finguard.data.store.store import Store
from finguard.qa.training.splits import split_questions
from tests.finetune.products import PRODUCTS, count_correct_hits


def activate_released_adapter(kb, fingerprint):
    """Activate a random adapter from the row that release 0.2.0 would have stored."""
    dimension_count = len(kb.get_searcher().encoder.encode(["text"])[0])
    matrix = np.random.default_rng(0).normal(0, 0.1, (dimension_count, dimension_count))
    weights = io.BytesIO()
    np.savez(weights, answer=matrix.astype(np.float16))
    body = f'{{"models": {{}}, "facts": {{"adapts": "{fingerprint}"}}}}'
    activations = ActivationRepository(Store(kb.settings), kb.collection, "qa")
    activations.push(Activation.from_row(body, weights.getvalue()))


def test_finetune_fast_activates_gain_without_reindexing_and_can_be_undone(
    products_kb, queries_path, cli, tmp_path
):
    def get_index_times():
        return {path: path.stat().st_mtime_ns for path in products_kb.settings.home.glob("indexes/*")}

    initial_count = count_correct_hits(products_kb)
    index_times = get_index_times()
    options = ["-c", "mine", "--queries", queries_path, "--export", tmp_path / "triplets", "--json"]
    [result] = cli("finetune", "qa", *options).lines
    assert result["activated"]
    assert result["gain"]["low"] > 0
    assert initial_count < 4
    assert count_correct_hits(products_kb) == len(PRODUCTS)
    assert get_index_times() == index_times != {}

    triplets = datasets.load_from_disk(tmp_path / "triplets")
    assert triplets.column_names == ["anchor", "positive", "negative", "label", "kind"]
    car_negatives = [row["negative"] for row in triplets if "falcon" in row["anchor"]]
    assert car_negatives
    assert not any("car loans" in negative or "vehicle" in negative for negative in car_negatives)

    assert cli("finetune", "qa", "-c", "mine", "--undo").code == 0
    assert count_correct_hits(products_kb) == initial_count
    assert "nothing to undo" in cli("finetune", "qa", "-c", "mine", "--undo").err


def test_finetune_too_few_questions_raises(products_kb):
    with pytest.raises(FinGuardError, match="too little"):
        products_kb.finetune()


def test_split_questions_repeated_queries_stay_in_one_set_and_group(products_kb, write):
    rng = random.Random(0)
    words = ["".join(rng.choices("abdeklmorsu", k=7)) for _ in range(40)]
    rows = [{"text": word, "relevant": rng.choice(list(PRODUCTS))} for word in words]
    split = split_questions(products_kb.list_entries(), read_judged_queries(write("noise.csv", rows * 4)))
    test_groups = {question.group_id for question in split.test_questions}
    assert len(split.test_questions) == 4 * len(test_groups) > 0
    assert test_groups.isdisjoint(question.group_id for question in split.training_questions)


def test_search_adapter_with_matching_fingerprint_is_applied(products_kb, caplog):
    unadapted_result = products_kb.search("home insurance")
    activate_released_adapter(products_kb, products_kb.get_searcher().encoder.fingerprint)
    assert products_kb.search("home insurance") != unadapted_result
    assert caplog.messages == []


def test_search_adapter_with_other_fingerprint_warns_once(products_kb, caplog):
    unadapted_result = products_kb.search("home insurance")
    adapter_fingerprint = uuid.uuid4().hex
    activate_released_adapter(products_kb, adapter_fingerprint)
    assert products_kb.search("home insurance") == unadapted_result
    assert KnowledgeBase("mine").search("home insurance") == unadapted_result
    [message] = caplog.messages
    assert adapter_fingerprint in message
    assert products_kb.get_searcher().encoder.fingerprint in message
    assert "fine-tune again" in message


def test_search_command_adapter_with_other_fingerprint_warns_on_stderr(products_kb, cli_process):
    activate_released_adapter(products_kb, "0123456789abcdef")
    result = cli_process("search", "home insurance", "-c", "mine", "--json")
    assert result.lines
    assert result.err.count("0123456789abcdef") == 1
