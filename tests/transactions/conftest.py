import shutil

import pytest

from finguard import Categorizer, Settings
from tests.transactions.histories import HISTORY_ROWS


@pytest.fixture
def empty_categorizer(home):
    """The empty collection `mine`."""
    return Categorizer("mine")


@pytest.fixture(scope="session")
def trained_categorizer(tmp_path_factory):
    """The collection `trained`, with `HISTORY_ROWS`. Tests share it, so they must not change it."""
    categorizer = Categorizer("trained", Settings(home=tmp_path_factory.mktemp("transactions")))
    categorizer.learn(HISTORY_ROWS)
    return categorizer


@pytest.fixture
def trained_home(trained_categorizer, home):
    """This test's `FINGUARD_HOME`, as a copy of the home of `trained_categorizer`."""
    return shutil.copytree(trained_categorizer.settings.home, home)
