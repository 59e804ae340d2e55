import numpy as np
import pytest

from service.schemas import SearchOptions
from service.search import ranking
from store import Collection, Photo, Regions
from store.index import Hits
from tests.tiny import SPACE


@pytest.fixture
def page(tmp_path):
    """Patches 0 to 19 are nearly one box, 20 is another box of the same photo, and 21 is in another photo."""
    boxes = np.array([[0, 0, 50 + n, 50] for n in range(20)] + [[60, 60, 90, 90]], np.float32)
    entries = [
        (Photo("r", name, 99, 99), Regions(some, np.ones(len(some)), ("x",) * len(some), np.ones((len(some), 32))))
        for name, some in (("a", boxes), ("b", boxes[:1]))
    ]
    with Collection.create(tmp_path / "c", SPACE) as collection:
        with collection.writer("test") as writer:
            writer.put(entries)

        def best(depth):
            return Hits(np.arange(22)[:depth], -np.arange(22.0)[:depth])

        def run(**fields):
            options = SearchOptions(**fields)
            hits, following = ranking.page(collection, best(ranking.first_depth(options)), best, options)
            return [hit.id for hit in hits], following

        yield run


def test_near_duplicates_go_last_but_are_not_lost(page):
    assert page(k=3) == ([0, 20, 21], 3)
    assert page(k=3, offset=3) == ([1, 2, 3], 6)
    assert page(k=50) == ([0, 20, 21, *range(1, 20)], None)
    assert page(k=3, max_overlap=1) == ([0, 1, 2], 3)


def test_the_cap_holds_for_duplicates_too(page):
    assert page(k=50, per_photo=3) == ([0, 20, 21, 1], None)
