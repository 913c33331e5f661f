"""Fixtures for the command-line tests."""

import pytest

from tests.support.faqs import FAQS


@pytest.fixture
def faq_options(cli, write):
    """The options that select a collection of `FAQS`."""
    assert cli("add", write("faq.csv", FAQS), "--collection", "qa").code == 0
    return "--collection", "qa"
