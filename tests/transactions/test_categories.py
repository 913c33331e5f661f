"""Merging the spellings of categories."""

from collections import Counter

import pytest

from finguard.errors import InputError
from finguard.transactions.categories import canonicalize_categories
from finguard.transactions.descriptors import normalize_category


def test_canonicalize_categories_variants_take_most_frequent_spelling():
    spelling_counts = Counter({"food & drink": 1, "Food & Drink": 3, "FOOD/DRINK": 2, "Fuel": 1})
    names, labels = canonicalize_categories(spelling_counts)
    assert names == ["Food & Drink", "Fuel"]
    assert [labels[spelling] for spelling in spelling_counts] == [0, 0, 0, 1]


def test_canonicalize_categories_with_order_puts_those_first():
    names, _ = canonicalize_categories(Counter({"Food": 3, "Fuel": 2, "Rent": 1}), ["RENT", "Unused", "Fuel"])
    assert names == ["Rent", "Fuel", "Food"]


def test_canonicalize_categories_reference_column_raises():
    with pytest.raises(InputError, match="Check the column"):
        canonicalize_categories(Counter(map(str, range(5000))))


def test_normalize_category_non_latin_names_stay_distinct():
    names = ["کھانا", "کرایہ", "🍔", "🚕", "5010", "5020", "食品"]
    assert len(set(map(normalize_category, names))) == len(names)
    assert normalize_category("كرايه") == normalize_category("کرایہ")
