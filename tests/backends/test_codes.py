"""Rescoring codes, and the change log's way into the index. Each test runs on FAISS and on Milvus."""

from dataclasses import replace

import numpy as np
import pytest

from store import Collection
from store.errors import DamagedError
from store.index import Filter, Lag, PhotoCodes, index_lag, verify_index
from store.index.codes import files
from store.index.codes.table import sampled
from store.index.stored import code_parts
from store.maintenance.backup import backup
from store.records import Embedding, EmbeddingSpace
from tests.backends.test_mirror import feeding, pull
from tests.backends.world import ROOTS, Rotation, World, matches

FILTERS = [
    Filter(),
    Filter(labels=("cat", "HOT DOG")),
    Filter(min_confidence=0.8),
    Filter(root=ROOTS[1], folder="a"),
    Filter(taken_from="2020-01-10T00:00:00", taken_to="2020-01-20T12:00:00"),
]
QUERIES = np.random.default_rng(5).normal(size=(3, 8)).astype("f4")


class Coding(Rotation):
    """Its vectors and its codes both change when a photo gains the embedding "extra"."""

    reads_embeddings = ("extra",)
    computed = 0

    def project_with_codes(self, regions):
        self.computed += 1
        extra = regions.embeddings.get("extra")
        vectors = super().project(regions) + (extra.regions.astype("f4") if extra else 0)
        return vectors, PhotoCodes(vectors[:, :8].mean(axis=0), np.abs(40 * vectors[:, :5]).astype(np.uint8))

    def project(self, regions):
        return self.project_with_codes(regions)[0]

    def codes(self, regions):
        return self.project_with_codes(regions)[1]


def attach(world, name, photos):
    with world.collection.writer("test") as writer:
        writer.declare_embedding(name, EmbeddingSpace("model", "1", "none", 16))
        rng = np.random.default_rng(0)
        made = [(photo, rng.normal(size=(1 + len(photo.labels), 16)) / 4) for photo in photos]
        writer.attach(name, [(photo, Embedding(vectors[0], vectors[1:])) for photo, vectors in made])


def assert_codes_right(world, index):
    stored = [
        (photo, regions, world.probe.codes(regions)) for photo, regions in world.collection.scan() if len(regions)
    ]
    block = index.gather([*range(world.collection.revision().next_id + 5, -2, -1), stored[0][0].id])
    assert block.photos.tolist() == [photo.id for photo, *_ in stored]
    assert block.ids.tolist() == [patch for photo, *_ in stored for patch in photo.patch_ids]
    assert np.array_equal(block.regions, np.concatenate([codes.regions for *_, codes in stored]))
    assert np.array_equal(block.vectors, np.array([codes.photo for *_, codes in stored], "f2"))
    sample = index.sample()
    assert sample.photos.tolist() == sampled(block.photos).tolist()
    assert np.array_equal(sample.regions, index.gather(sample.photos).regions)
    for where in FILTERS:
        masks = [matches(photo, regions, where) for photo, regions, _ in stored]
        assert index.allowed(block, where).tolist() == np.concatenate(masks).tolist()
        chosen = np.array([mask.any() for mask in masks])
        blocks = list(index.blocks(where, rows=12))
        assert sorted(photo for each in blocks for photo in each.photos) == block.photos[chosen].tolist() != []
        for each in blocks:
            assert len(each.regions) <= 12
            assert np.array_equal(each.regions, block.regions[np.isin(block.ids, each.ids)])
        for query, hits in zip(QUERIES, index.search_photos(QUERIES, 7, where), strict=True):
            assert hits.ids.tolist() == block.photos[chosen][np.argsort(-block.vectors[chosen] @ query)[:7]].tolist()


def test_a_sample_is_spread_over_the_photos_and_outlasts_additions():
    ids = np.arange(0, 64_000, 64)
    assert min(np.bincount(sampled(ids) // 16_000)) > 12
    assert len(set(sampled(ids)) - set(sampled(ids[:-1]))) <= 1


def test_codes_follow_additions_removals_and_embeddings(world, monkeypatch):
    monkeypatch.setattr(files, "MAX_ROWS", 100)
    world.publish(Coding())
    readers = [world.open()]
    for step in range(2):
        world.add(range(200 + 10 * step, 210 + 10 * step))
        readers[0].gather([])
        world.add([step + 1], seed=1000 + step)
        world.remove([20 + step, 203 + 10 * step])
        attach(world, "extra", list(world.collection.lacking("extra"))[80::3])
        assert_codes_right(world, readers[0])
        world.assert_right(readers[0], k=1000)
        first = code_parts(world.state)[0]
        world.update()
        assert code_parts(world.state)[0] == first
        readers.append(world.open())
        for reader in readers:
            assert_codes_right(world, reader)
            world.assert_right(reader, k=1000)
    assert verify_index(world.collection, world.state) == []


def test_vectors_and_codes_come_from_one_computation(world):
    world.publish(Coding())
    assert world.probe.computed == 100  # The photos that have regions.
    world.add([201, 202])
    world.open()
    assert world.probe.computed == 102


def test_embeddings_that_the_probe_does_not_read_cost_nothing(world):
    world.publish(Coding())
    index, parts, computed = world.open(), code_parts(world.state), world.probe.computed
    attach(world, "other", world.collection.photos())
    index.search(world.probe.sample_queries, 1)
    assert index_lag(world.collection).changes == 120
    world.update()
    assert (world.probe.computed, code_parts(world.state)) == (computed, parts)
    assert (index_lag(world.collection), world.state.removals) == (Lag(), 120)
    world.assert_right(k=1000)
    attach(world, "extra", [world.collection.patch(7).photo])
    assert index_lag(world.collection).patches == len(world.collection.patch(7).photo.labels)


def test_moves_and_dates_reach_every_filter(world):
    world.publish(Coding())
    index = world.open()
    assert_codes_right(world, index)
    version, photos = index.version, list(world.collection.photos())
    with world.collection.writer("test") as writer:
        writer.move([replace(photo, root=ROOTS[1], path=f"a/moved/{photo.id}.jpg") for photo in photos[::3]])
        writer.amend([replace(photo, taken="2020-01-15T00:00:00") for photo in photos[1::3]])
    assert index.version != version
    for _ in ("before the update", "after it"):
        for reader in (index, world.open()):
            assert_codes_right(world, reader)
            for where in (*FILTERS, Filter(folder="a/moved"), Filter(root=ROOTS[0])):
                assert world.assert_right(reader, 1000, where)
        world.update()


def test_codes_travel_to_a_mirror(world, tmp_path):
    world.publish(Coding())
    with feeding(world.collection) as url:
        pull(url, tmp_path / "mirror")
        with Collection(tmp_path / "mirror") as collection:
            mirror = World(collection, world.probe)
            running = mirror.open()
            world.add([201])
            world.remove([1])
            attach(world, "extra", list(world.collection.photos())[100:])
            world.update()
            pull(url, tmp_path / "mirror")
            for reader in (running, mirror.open()):
                assert_codes_right(world, reader)
                world.assert_right(reader)


def test_codes_travel_with_a_backup_and_damage_is_named(world, tmp_path):
    world.publish(Coding())
    backup(world.collection, tmp_path / "copy")
    with Collection(tmp_path / "copy") as collection:
        copy = World(collection, world.probe)
        assert_codes_right(copy, copy.open())
        (tmp_path / "copy" / "published" / code_parts(copy.state)[0].name / "regions.u8").write_bytes(b"")
        with pytest.raises(DamagedError, match=r"truncated.*check --repair"):
            copy.open()
