"""How `finetune` turns its options into a `Plan`."""

from pathlib import Path

import pytest

from finguard import Categorizer, KnowledgeBase
from finguard.eval import Estimate
from finguard.finetune import FinetuneResult, Plan

RESULT = FinetuneResult(
    before=0.5,
    after=0.75,
    gain=Estimate(0.25, 0.1, 0.4),
    held_out=40,
    proven=True,
    activated=True,
    reason="the gain is proven",
)


@pytest.fixture
def plans(monkeypatch):
    """The plans that reach either facade, whose training is stubbed out."""
    plans = []

    def record_plan(self, plan, queries=None):
        plans.append(plan)
        return RESULT

    for facade_type in (KnowledgeBase, Categorizer):
        monkeypatch.setattr(facade_type, "finetune", record_plan)
    return plans


@pytest.mark.parametrize(
    ("arguments", "expected_plan"),
    [
        ("qa", Plan()),
        ("qa --pairs 9 --no-mined --confusable A=B", Plan(pairs=9, mined=False, confusable=(("A", "B"),))),
        (
            "qa --method full --base other --epochs 2 --batch-size 8 --learning-rate 0.5 --seed 3",
            Plan(method="full", base="other", epochs=2, batch_size=8, learning_rate=0.5, seed=3),
        ),
        ("transactions --blocks 0 --no-activate", Plan(blocks=0, activate=False)),
        ("transactions --pairs 9 --export triplets", Plan(pairs=9, export=Path("triplets"))),
    ],
)
def test_finetune_options_set_plan_fields(cli, plans, arguments, expected_plan):
    assert cli("finetune", *arguments.split(), "-c", "new").code == 0
    assert plans == [expected_plan]


@pytest.mark.usefixtures("plans")
def test_finetune_json_has_public_keys_in_order(cli):
    assert cli("finetune", "qa", "-c", "new", "--json").out == (
        '{"before": 0.5, "after": 0.75, "gain": {"value": 0.25, "low": 0.1, "high": 0.4}, "held_out": 40, '
        '"proven": true, "activated": true, "reason": "the gain is proven", "model": null, '
        '"measures": null}\n'
    )
