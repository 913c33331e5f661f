"""The fast method for transactions."""

import random

import datasets

from finguard import Categorizer
from finguard.finetune import Plan
from finguard.transactions import Transaction

KEYWORDS = {"Food > Cafes": "COFFEE", "Food > Shops": "GROCER", "Car > Fuel": "PETROL", "Rent": "ESTATES"}


def test_finetune_fast_evaluates_on_new_merchants_and_exports_triplets(tmp_path):
    rng = random.Random(0)
    transactions = [
        Transaction(f"{''.join(rng.choices('ABDEKLMORSU', k=7))} {keyword}", category=category)
        for category, keyword in rng.choices(list(KEYWORDS.items()), k=600)
    ]
    categorizer = Categorizer("mine")
    categorizer.learn(transactions)
    result = categorizer.finetune(Plan(epochs=2, export=tmp_path / "triplets"))
    assert result.held_out == 120
    assert result.after > 0.95
    assert not result.activated  # The linear head is already accurate.
    assert result.measures["monotonicity"] > 0.8
    assert result.measures["accuracy"] > 0.9
    triplets = datasets.load_from_disk(tmp_path / "triplets")
    assert len(triplets) > 0
    for triplet in triplets:
        keyword = KEYWORDS[triplet["label"]].lower()
        assert keyword in triplet["positive"]
        assert keyword not in triplet["negative"]
