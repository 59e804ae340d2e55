"""Which photos are proposed, from an index whose lists are known."""

from types import SimpleNamespace

import numpy as np

from probe.recipes.context.retrieve import Hints, PhotoRetriever
from probe.retrieval.scope import Scope
from store.index import Hits

DOG, CAT = np.eye(2, dtype="f4")
# The photo of each hit, best first. Photo 900 is late in both lists, and photo 700 has two late dogs.
LISTS = [np.r_[0:300, 700, 700, 900, 1000:9000], np.r_[20_000:20_300, 900, 21_000:29_000]]


def search(queries, k, where, **_):
    lists = (LISTS[query.argmax()][:k] for query in queries)
    return [Hits(photos, -np.arange(len(photos), dtype="f4"), photos) for photos in lists]


SCOPE = Scope(SimpleNamespace(index=SimpleNamespace(approximate=True, search=search)))


def first_page(*photos):
    ids = np.array([*photos, *range(10 - len(photos))])
    return Hits(ids, np.zeros(10, "f4"), ids)


def test_a_photo_with_both_things_comes_before_better_ones_with_either():
    assert PhotoRetriever(DOG)(SCOPE, 64).hits.ids.tolist() == list(range(80))
    assert 900 in PhotoRetriever(DOG)(SCOPE, 64, Hints(beside=[CAT])).hits.ids


def test_a_number_brings_the_photo_with_that_many():
    found = PhotoRetriever(DOG)(SCOPE, 64, Hints(least=2)).hits.ids
    assert (700 in found, 900 in found) == (True, False)


def test_rounds_go_on_only_while_the_first_page_comes_late():
    found, proposed = PhotoRetriever(DOG)(SCOPE, 64), []
    assert found.more(first_page(39, 79)) is None
    while found:
        proposed += found.hits.ids.tolist()
        found = found.more(first_page(*proposed[-2:]))
    assert sorted(proposed) == np.unique(LISTS[0])[:640].tolist()
