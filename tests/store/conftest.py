import pytest

from store import Collection
from tests.tiny import SPACE


@pytest.fixture
def collection(tmp_path):
    with Collection.create(tmp_path / "collection", SPACE) as opened:
        yield opened
