import json
import os
import shutil
import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest

from store import Collection, Photo
from store.errors import BusyError, DamagedError, InvalidInputError, NotFoundError, NotReadyError, SpaceMismatchError
from store.lmdb import database
from store.reader import Counts
from tests.store.plain import entry
from tests.tiny import SPACE


def test_what_is_put_comes_back(collection):
    photo, regions = entry(1, "旅行/قطة.JPG")
    with collection.writer("test") as writer:
        writer.put([entry(0), (photo, regions)])
        assert writer.add_captions([(photo, ["a cat", "a cat", "قطة"])]) == 2
    stored = collection.find("photos", photo.path)
    assert np.array_equal(collection.regions(stored).features, regions.features)
    patch = collection.patch(6)
    assert (patch.photo, patch.box, patch.label) == (stored, (48, 8, 70, 56), regions.labels[2])
    assert collection.captions(stored) == ["a cat", "قطة"]
    assert collection.counts() == Counts(photos=2, regions=8, captions=2)


def test_ids_are_never_reused_and_a_replaced_photo_keeps_its_captions(collection):
    with collection.writer("test") as writer:
        assert writer.put([entry(0), entry(1, count=0), entry(2)]) == [0, 4, 5]
        writer.add_captions([(entry(0)[0], ["kept"]), (entry(2)[0], ["gone"])])
        writer.remove([("photos", "2.jpg")])
        assert writer.put([entry(9, "0.jpg"), entry(2)]) == [9, 13]
    assert collection.patches([-1, 0, 4, 5, 17, 2**70]) == [None] * 6
    assert [collection.captions(photo) for photo in collection.photos()] == [[], ["kept"], []]
    with pytest.raises(NotFoundError):
        collection.patch(0)


def test_paths_longer_than_an_lmdb_key_stay_apart(collection):
    folder = "é" * 400
    with collection.writer("test") as writer:
        writer.put(
            [entry(0, f"{folder}/a/1.jpg"), entry(1, f"{folder}/b/1.jpg"), entry(2, f"{folder}/b/1.jpg", root="x")]
        )
    assert sorted(name[:2] for name in collection.names(f"{folder}/b/")) == [(4, "photos"), (8, "x")]


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e6])
def test_a_bad_feature_stores_nothing_of_its_batch(collection, value):
    photo, regions = entry(1)
    features = regions.features.astype(np.float32)
    features[1, 1] = value
    with collection.writer("test") as writer, pytest.raises(InvalidInputError, match=r"1\.jpg.*NaN"):
        writer.put([entry(0), (photo, replace(regions, features=features))])
    assert collection.counts().photos == 0


def test_the_map_grows_while_threads_read(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "INITIAL_MAP_BYTES", 1 << 17)
    failures, done = [], threading.Event()
    with Collection.create(tmp_path / "c", SPACE) as collection:

        def read():
            while not done.is_set():
                try:
                    collection.patches(range(20))
                except Exception as error:
                    failures.append(error)

        reader = threading.Thread(target=read)
        reader.start()
        with collection.writer("test") as writer:
            for seed in range(30):
                writer.put([entry(seed, count=1000)])
        done.set()
        reader.join()
        assert (failures, collection.counts().regions) == ([], 30_000)


def test_a_reader_follows_a_map_that_another_process_grew(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "INITIAL_MAP_BYTES", 1 << 17)
    script = (
        "import sys; from store import Collection; from tests.store.plain import entry\n"
        "with Collection(sys.argv[1]).writer('other') as writer: writer.put([entry(0, count=20000)])"
    )
    with Collection.create(tmp_path / "c", SPACE) as collection:
        subprocess.run([sys.executable, "-c", script, collection.directory], check=True)
        assert collection.patch(19_999).photo.path == "0.jpg"


def test_a_second_writer_is_refused_by_name_or_waits(collection):
    with collection.writer("index"), Collection(collection.directory) as other:
        with pytest.raises(BusyError, match=rf"'index' \(process {os.getpid()}\)"), other.writer("train", wait=0):
            pass

        def add():
            with collection.writer("later", wait=30) as writer:
                writer.put([entry(0)])

        waiting = threading.Thread(target=add)
        waiting.start()
        assert other.counts().photos == 0
    waiting.join()
    assert collection.counts().photos == 1


def test_equal_width_is_not_the_same_space(collection):
    with pytest.raises(SpaceMismatchError, match="another collection"):
        Collection.create(collection.directory, replace(SPACE, weights="other"))


def test_two_folders_of_one_name_become_two_roots(collection, tmp_path):
    with collection.writer("test") as writer:
        names = [writer.add_root(tmp_path / folder) for folder in ("a/pics", "b/pics", "a/pics", "uploads")]
    assert names == ["pics", "pics-2", "pics", "uploads-2"]


@pytest.mark.parametrize(
    ("path", "identity"),
    [
        ("val/000000000139.jpg", "coco:139"),
        ("COCO_val2014_000000000139.JPG", "coco:139"),
        ("139", "coco:139"),
        ("139.jpg", "r/139.jpg"),
        ("202612250930.jpg", "r/202612250930.jpg"),
    ],
)
def test_coco_photos_are_known_by_id(path, identity):
    assert Photo("r", path, 1, 1).identity == identity


def test_a_folder_of_other_files_is_not_taken_over(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InvalidInputError, match="holds other files"):
        Collection.create(tmp_path, SPACE)
    with pytest.raises(NotReadyError, match="wordpatch index"):
        Collection(tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


def test_a_newer_format_says_to_upgrade(toy):
    manifest = toy / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99}))
    with pytest.raises(DamagedError, match=r"version 99.*Upgrade wordpatch"):
        Collection(toy)


@pytest.mark.parametrize(
    "harm",
    [
        lambda folder: os.truncate(folder / "records/data.mdb", 20_000),
        lambda folder: os.truncate(folder / "records/data.mdb", 0),
        lambda folder: os.truncate(folder / "manifest.json", 20),
        lambda folder: shutil.rmtree(folder / "records"),
    ],
)
def test_damaged_records_say_to_restore(toy, harm):
    harm(toy)
    with pytest.raises(DamagedError, match="backup"):
        Collection(toy)
