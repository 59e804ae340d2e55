import errno
import os
import shutil
from dataclasses import replace

import pytest

from store import Collection
from store.errors import DamagedError, InvalidInputError
from store.index import LiveIndex, publish
from store.lmdb.editing import edit
from store.maintenance.backup import backup
from tests.store.plain import EMBEDDER, Identity, brute_force, embedded, embedding, faults


@pytest.fixture(autouse=True)
def filled(collection):
    with collection.writer("test") as writer:
        writer.declare_embedding("clip", EMBEDDER)
        writer.put([embedded(seed) for seed in range(6)], [["a caption"]] * 6)
        writer.move([replace(collection.photo(0), path="moved.jpg", taken="2024-07-01T18:30:00")])
        writer.exclude([("photos", "5.jpg")])
        publish(writer, Identity(), "cpu")


def records_of(collection):
    return collection.read(lambda tables: {name: dict(tables.rows(name)) for name in collection.database.tables})


def assert_sound_copy(collection, directory):
    with Collection(directory) as copy, copy.writer("test") as writer:
        assert faults(writer.collection) == []
        assert records_of(copy) == records_of(collection)
        assert copy.manifest.embeddings == collection.manifest.embeddings
        publication, query = copy.manifest.publication, Identity.sample_queries[0]
        (hits,) = LiveIndex(copy, Identity(), publication and publication.index, "cpu").search(query[None], 5)
        assert hits.ids.tolist() == brute_force(collection, query, 5)
        return publication


def test_a_backup_holds_everything_but_previews(collection, tmp_path):
    (collection.directory / "previews").mkdir()
    assert backup(collection, tmp_path / "copy") == []
    assert sorted(path.name for path in (tmp_path / "copy").iterdir()) == ["manifest.json", "published", "records"]
    assert assert_sound_copy(collection, tmp_path / "copy") == collection.manifest.publication


def test_a_full_destination_is_not_taken_for_a_damaged_index(collection, tmp_path, monkeypatch):
    def full(source, target):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(shutil, "copyfile", full)
    with pytest.raises(OSError, match="No space"):
        backup(collection, tmp_path / "copy")
    assert not (tmp_path / "copy").exists()


def make_unreadable(path):
    """Permissions would not stop root."""
    path.unlink()
    path.symlink_to(path)


def overwrite_start(path):
    with path.open("r+b") as file:
        file.write(b"!")


@pytest.mark.parametrize("harm", [overwrite_start, os.unlink, make_unreadable, lambda path: os.truncate(path, 1)])
@pytest.mark.parametrize(("file", "what"), [("shard-*/index.faiss", "index"), ("probe-*/probe.json", "probe")])
def test_a_damaged_part_is_left_out_and_named(collection, tmp_path, harm, file, what):
    harm(next(collection.directory.glob(f"published/{file}")))
    (note,) = backup(collection, tmp_path / "copy")
    publication = assert_sound_copy(collection, tmp_path / "copy")
    assert note.startswith(f"The {what} is damaged")
    assert (publication and publication.parts) == (
        (collection.manifest.publication.probe,) if what == "index" else None
    )


@pytest.mark.parametrize(
    ("stored", "named"),
    [(embedded(2)[1].features, "regions of photos/2.jpg"), (embedding(2).regions, "'clip' embeddings of photos/2.jpg")],
)
def test_damaged_records_give_no_backup(collection, tmp_path, stored, named):
    data = collection.directory / "records/data.mdb"
    content = data.read_bytes().replace(stored.tobytes(), bytes(stored.nbytes))
    with data.open("r+b") as file:
        file.write(content)
    with pytest.raises(DamagedError, match=named):
        backup(collection, tmp_path / "new/copy")
    assert not (tmp_path / "new").exists()


def test_an_index_of_other_records_is_left_out(collection, tmp_path):
    backup(collection, tmp_path / "earlier")
    with collection.writer("test") as writer:
        writer.put([embedded(7)])
        publish(writer, Identity(), "cpu")
    (tmp_path / "earlier/records/data.mdb").replace(collection.directory / "records/data.mdb")
    (note,) = backup(collection, tmp_path / "copy")
    assert ("other records" in note, assert_sound_copy(collection, tmp_path / "copy").index.parts) == (True, ())


def test_only_what_a_killed_backup_left_may_lie_in_the_folder(collection, tmp_path):
    (tmp_path / "copy/.unfinished-1").mkdir(parents=True)
    backup(collection, tmp_path / "copy")
    with pytest.raises(InvalidInputError, match="not empty"):
        backup(collection, tmp_path / "copy")
    assert_sound_copy(collection, tmp_path / "copy")


@pytest.mark.parametrize(
    ("table", "value", "named"),
    [
        ("dates", b"2024-07-01T1\x0c:30:00", "record of photo 0"),
        ("captions", b'["a capt', "record of photo"),
        ("excluded", b'{"rxot":"photos"}', "excluded photos"),
        ("removals", b"\xff" * 8 + bytes(8), "log of changes"),
    ],
)
def test_an_unreadable_row_of_any_table_gives_no_backup(collection, tmp_path, table, value, named):
    edit(collection.database, lambda editor: editor.put(table, next(editor.rows(table))[0], value))
    with pytest.raises(DamagedError, match=named):
        backup(collection, tmp_path / "copy")
