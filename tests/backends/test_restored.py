"""An index that was built from other records must never answer. Each test runs on FAISS and on Milvus."""

import shutil
from contextlib import contextmanager
from dataclasses import replace

import pytest

from store import Collection
from store.errors import DamagedError
from store.index import index_lag, verify_index
from store.index.stored import backend_state
from store.maintenance.backup import backup
from tests.backends.world import World

# What was indexed after the backup, and what is written after the restore.
HISTORIES = {
    "the records are behind": (lambda world: world.add(range(200, 210)), lambda world: None),
    "other photos have the ids": (lambda world: world.add([203]), lambda world: world.add([203], seed=1)),
    "the records have overtaken it": (lambda world: world.add([203]), lambda world: world.add(range(300, 320))),
    "a removal was undone": (lambda world: world.remove([1]), lambda world: None),
    "another photo was removed": (lambda world: world.remove([1]), lambda world: world.remove([7])),
}


@contextmanager
def restored(world, copy):
    directory = world.collection.directory
    world.collection.close()
    shutil.rmtree(directory / "records")
    shutil.copytree(copy / "records", directory / "records")
    with Collection(directory) as collection:
        yield World(collection)


def assert_noticed_and_mended(world):
    with pytest.raises(DamagedError, match=r"other records.*check --repair"):
        world.assert_right()
    assert "other records" in verify_index(world.collection, world.state)[0]
    world.update()
    world.assert_right(k=1000)
    assert verify_index(world.collection, world.state) == []


@pytest.mark.parametrize("history", HISTORIES)
def test_search_check_and_update_notice(world, tmp_path, history):
    lost, written = HISTORIES[history]
    backup(world.collection, tmp_path / "copy")
    lost(world)
    world.update()
    with restored(world, tmp_path / "copy") as now:
        written(now)
        assert index_lag(now.collection).foreign
        assert_noticed_and_mended(now)


def test_an_index_without_a_stamp_is_told_by_its_rows(world, tmp_path):
    backup(world.collection, tmp_path / "copy")
    world.add([203])
    world.update()
    with world.collection.writer("test") as writer:
        unstamped = replace(world.collection.manifest.publication, index=backend_state(world.state))
        writer.update_manifest(publication=unstamped)
    world.assert_right()
    with restored(world, tmp_path / "copy") as now:
        now.add([203], seed=1)
        assert_noticed_and_mended(now)


def test_the_same_records_or_later_ones_are_no_alarm(world, tmp_path):
    world.add([203])
    backup(world.collection, tmp_path / "copy")
    world.publish()
    with restored(world, tmp_path / "copy") as now:
        now.add([204])
        now.remove([1])
        assert not index_lag(now.collection).foreign
        now.assert_right(k=1000)
