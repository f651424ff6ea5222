import pytest

from format_cases import cards
from lihe.workspace import Workspace


@pytest.fixture
def workspace(tmp_path):
    with Workspace(tmp_path / "workspace") as opened:
        yield opened


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """A workspace with `cards`, for tests that only read it."""
    folder = tmp_path_factory.mktemp("cards")
    with Workspace(folder / "workspace") as opened:
        cards(opened, folder / "cards")
        yield opened
