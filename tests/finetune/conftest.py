"""A collection whose queries use code names, which a model can only know from fine-tuning."""

import pytest

from tests.finetune.products import PRODUCTS, build_queries


@pytest.fixture
def products_kb(kb, write):
    """One FAQ per product, and a second FAQ with the same answer as that of `falcon`."""
    faqs = [
        {"id": code, "question": f"What about {name}?", "answer": f"We offer {name}."}
        for code, name in PRODUCTS.items()
    ]
    duplicate = {"id": "duplicate", "question": "Can I finance a vehicle?", "answer": "We offer car loans."}
    kb.add(write("faq.csv", [*faqs, duplicate]))
    return kb


@pytest.fixture
def queries_path(write):
    return write("queries.csv", build_queries())
