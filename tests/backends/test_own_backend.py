"""A back end that knows only the four functions of `Backend` and the plain `Segment` still gets every feature."""

from dataclasses import replace

import numpy as np
import pytest

from store import Collection
from store.index import Filter, Hits, verify_index
from store.index.base import BACKENDS
from store.manifest import IndexState
from tests.backends.test_codes import FILTERS, Coding, assert_codes_right, attach
from tests.backends.world import World, matches
from tests.tiny import SPACE

BUILT = []


def build(collection, projection, revision, previous, device, progress):
    assert previous is None or previous.parts == ()
    photos = [(photo, regions) for photo, regions in collection.scan(0, revision.next_id) if len(regions)]
    BUILT.append([(photo, regions, projection.project(regions).astype("f2")) for photo, regions in photos])
    return IndexState("own", projection.space, revision.next_id, revision.removals, details={"number": len(BUILT) - 1})


def open_segments(collection, state, device):
    return [Plain(BUILT[state.details["number"]])]


def retire(collection, old, new):
    pass


def verify(collection, state):
    return []


class Plain:
    approximate = False

    def __init__(self, photos):
        self.photos = photos

    def forget(self, removed):
        self.photos = [each for each in self.photos if each[0].patch_ids not in removed]

    def search(self, queries, k, where, exact):
        known = Filter(where.labels, where.root, where.folder, where.min_confidence)
        mask = np.concatenate([matches(photo, regions, known) for photo, regions, _ in self.photos])
        ids = np.concatenate([photo.patch_ids for photo, *_ in self.photos])[mask]
        vectors = np.concatenate([vectors for *_, vectors in self.photos])[mask]
        return [Hits.best([Hits(ids, vectors @ query)], k) for query in queries]


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.setitem(BACKENDS, "own", __name__)
    with Collection.create(tmp_path / "collection", SPACE, {"backend": "own"}) as collection:
        yield World(collection, Coding())


def test_photos_dates_moves_embeddings_and_codes(world):
    world.add(range(60))
    world.publish()
    index, photos = world.open(), list(world.collection.photos())
    with world.collection.writer("test") as writer:
        writer.move([replace(photo, path=f"moved/{photo.id}.jpg") for photo in photos[:20]])
    attach(world, "extra", photos[::4])
    world.remove([31])
    world.update()
    for reader in (index, world.open()):
        assert_codes_right(world, reader)
        for where in (*FILTERS, Filter(folder="moved")):
            assert world.assert_right(reader, 5, where)
    assert verify_index(world.collection, world.state) == []
