"""What every back end promises. Each test runs on FAISS and on Milvus."""

import shutil

import numpy as np

from store import Collection
from store.index import Filter
from store.index.base import load_backend
from store.index.building import Build
from store.index.faiss import tuning
from store.index.stored import backend_state
from store.maintenance.backup import backup
from tests.backends.world import FOLDERS, LABELS, ROOTS, Rotation, World
from tests.store.plain import faults


def problems(world):
    return faults(world.collection)


def test_agrees_with_brute_force(world):
    assert world.assert_right(k=1) == 1
    assert world.assert_right(k=1000) == world.collection.counts().regions
    assert problems(world) == []


def test_equal_scores_come_in_order_of_id(world):
    first = world.collection.revision().next_id
    world.add(range(200, 260), seed=1000, count=1)
    world.publish()
    query = world.probe.project(world.collection.regions(world.collection.patch(first).photo))
    ranked = world.open().search(query, 1000)[0].ids.tolist()
    ahead = ranked.index(first)
    assert world.open().search(query, ahead + 3)[0].ids[ahead:].tolist() == [first, first + 1, first + 2]


def test_labels_roots_and_folders_stay_text(world):
    index = world.open()
    matching = [
        *(Filter(labels=(label,)) for label in (*LABELS, "HOT DOG", "STRASSE")),
        *(Filter(folder=folder) for folder in (*FOLDERS, "/a/b/")),
        *(Filter(root=root) for root in ROOTS),
        Filter(("cat", "100%"), ROOTS[0], "a", 0.2),
    ]
    for where in matching:
        assert 0 < world.assert_right(index, 1000, where) < world.collection.counts().regions
    for text in ("%", "_", "a%", "A", "\\", '"', "b", "a/b/1.jpg", "\0"):
        for where in (Filter(labels=(text,)), Filter(folder=text), Filter(root=text)):
            assert world.assert_right(index, 5, where) == 0


def test_dates_are_inclusive_and_an_undated_photo_matches_none(world):
    world.add([201, 202])
    index, day = world.open(), "2020-01-06T12:00:00"
    sides = [
        Filter(taken_to="2020-01-06T11:59:59"),
        Filter(taken_from=day, taken_to=day),
        Filter(taken_from="2020-01-06T12:00:01"),
    ]
    counts = [world.assert_right(index, 1000, where) for where in sides]
    assert min(counts) > 0
    assert sum(counts) == sum(len(photo.labels) for photo in world.collection.photos() if photo.taken)
    assert world.assert_right(index, 5, Filter(taken_from="2021-01-01T00:00:00")) == 0


def test_the_least_confidence_is_inclusive(world):
    index, confidence = world.open(), world.collection.patch(7).confidence
    at, above = (Filter(min_confidence=least) for least in (confidence, float(np.nextafter(confidence, 2))))
    assert world.assert_right(index, 1000, at) == world.assert_right(index, 1000, above) + 1
    assert world.assert_right(index, 1000, Filter(min_confidence=1e-300)) == world.collection.counts().regions


def test_old_and_new_readers_follow_additions_replacements_and_removals(world):
    readers = [world.open()]
    for step in range(3):
        world.add(range(200 + 10 * step, 210 + 10 * step))
        world.add([step + 1], seed=1000 + step)
        world.remove([*range(20 + 20 * step, 35 + 20 * step), 203 + 10 * step])
        world.assert_right(readers[0], k=20)
        world.update()
        readers.append(world.open())
        for reader in readers:
            world.assert_right(reader, k=1000)
    assert problems(world) == []


def test_emptied_and_filled_again(world):
    reader = world.open()
    world.remove(range(120))
    world.update()
    assert world.assert_right(reader) == world.assert_right() == 0
    world.publish()
    world.add(range(10))
    world.update()
    assert world.assert_right() == 10


def test_a_reader_is_undisturbed_by_a_new_probe(world):
    old, reader = world.probe, world.open()
    world.publish(Rotation(1), progress=lambda _, done, __: done % 40 or world.assert_right(reader, probe=old))
    world.assert_right(reader, probe=old)
    world.assert_right()


def test_a_writer_that_dies_before_the_switch_harms_nothing(world):
    reader = world.open()
    world.add(range(200, 220))
    world.remove(range(10))
    backend, revision = load_backend(world.state.backend), world.collection.revision()
    for probe, previous in ((world.probe, backend_state(world.state)), (Rotation(1), None)):

        def project(photo, regions, probe=probe):
            return probe.project(regions)

        backend.build(Build(world.collection, probe, revision, previous, [], project, "cpu", lambda *_: None))
    world.remove(range(200, 205))
    for index in (reader, world.open()):
        world.assert_right(index, k=1000)
    assert problems(world) == []
    world.update()
    world.assert_right(k=1000)
    assert problems(world) == []


def test_a_backup_and_its_original_go_their_own_ways(world, tmp_path):
    backup(world.collection, tmp_path / "copy")
    with Collection(tmp_path / "copy") as collection:
        copy = World(collection)
        copy.assert_right()
        copy.add(range(300, 320))
        copy.remove(range(50))
        copy.update()
        world.add(range(200, 220))
        world.update()
        copy.publish(Rotation(1))
        copy.publish(Rotation(2))
        for each in (world, copy):
            each.assert_right(k=1000)
            assert problems(each) == []


def test_a_collection_can_be_moved(world, tmp_path):
    world.collection.close()
    with Collection(shutil.move(world.collection.directory, tmp_path / "moved")) as collection:
        moved = World(collection)
        table = moved.state.details.get("table")
        moved.add([200])
        moved.update()
        moved.assert_right()
        assert moved.state.details.get("table") == table


def test_an_approximate_index_fills_every_page_and_can_be_exact(world, monkeypatch):
    monkeypatch.setattr(tuning, "FLAT_ROWS", 1000)
    world.add(range(200, 250), count=36)
    world.publish()
    index, queries = world.open(), world.probe.sample_queries[:8]
    assert index.approximate
    for where in (Filter(), Filter(min_confidence=0.5), Filter(labels=("cat",), folder="a")):
        world.assert_right(index, 10, where, exact=True)
        ranked = world.brute_force(10_000, where)[0][:8]
        for options in ({"effort": np.inf}, {"near": queries}):
            assert [hits.ids[0] for hits in index.search(queries, 10, where, **options)] == ranked[:, 0].tolist()
        for k in (10, 1500):
            found = np.array([hits.ids for hits in index.search(queries, k, where)])
            assert found.shape == ranked[:, :k].shape
            assert np.isin(found, ranked[0]).all()
            assert np.mean([np.isin(*pair).mean() for pair in zip(ranked[:, :k], found, strict=True)]) >= 0.9
