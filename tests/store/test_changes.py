"""What stored photos can gain, and the log that tells readers of it."""

import json
import shutil
import unicodedata
from dataclasses import replace

import numpy as np
import pytest

from store import Collection, Photo, previews
from store.changes import Change, Revision
from store.errors import InvalidInputError, SpaceMismatchError
from store.manifest import FORMAT
from store.records import Exclusion
from tests.store.plain import EMBEDDER, embedded, embedding, entry, faults

TAKEN = "2024-07-01T18:30:00"


@pytest.fixture
def writer(collection):
    with collection.writer("test") as opened:
        opened.put([entry(0), entry(1), entry(2)], [["zero"], ["one"], None])
        yield opened
        assert faults(opened.collection) == []


def format_of(collection):
    return json.loads((collection.directory / "manifest.json").read_text())["format"]


def test_attaching_keeps_ids_and_can_be_resumed(collection, writer):
    first, second, third = collection.photos()
    writer.declare_embedding("clip", EMBEDDER)
    assert writer.attach("clip", [(second, embedding(1))]) == 1
    assert (collection.embedded("clip"), list(collection.lacking("clip"))) == (1, [first, third])
    writer.remove([("photos", "2.jpg")])
    assert writer.attach("clip", [(photo, embedding(photo.id)) for photo in (first, second, third)]) == 2
    assert (collection.embedded("clip"), list(collection.photos())) == (2, [first, second])
    stored = collection.regions(second).embeddings["clip"]
    assert np.array_equal(stored.photo, embedding(4).photo)
    assert np.array_equal(stored.regions, embedding(4).regions)
    writer.put([entry(7, "0.jpg"), embedded(8, count=0)])
    assert [photo.path for photo in collection.lacking("clip")] == ["0.jpg"]
    assert collection.embedded("clip") == 2


def test_embeddings_of_another_model_or_shape_are_refused(collection, writer):
    first, second, _ = collection.photos()
    with pytest.raises(InvalidInputError, match="declares no"):
        writer.attach("clip", [(first, embedding(0))])
    writer.declare_embedding("clip", EMBEDDER)
    for bad in (embedding(0, count=3), replace(embedding(0), photo=np.full(EMBEDDER.width, np.nan))):
        with pytest.raises(InvalidInputError, match=r"1\.jpg"):
            writer.attach("clip", [(first, embedding(0)), (second, bad)])
    assert collection.embedded("clip") == 0
    writer.attach("clip", [(first, embedding(0))])
    with pytest.raises(SpaceMismatchError, match="other"):
        writer.declare_embedding("clip", replace(EMBEDDER, revision="other"))


def test_one_log_holds_every_change_in_order(collection, writer):
    first, second, third = collection.photos()
    writer.declare_embedding("clip", EMBEDDER)
    writer.attach("clip", [(first, embedding(0))])
    writer.move([replace(second, path="moved.jpg")])
    writer.amend([replace(third, taken=TAKEN), replace(first, fingerprint="not logged")])
    writer.remove([("photos", "0.jpg")])
    assert collection.changes(0, collection.revision().changes) == [
        Change("attached", range(4), "clip"),
        Change("moved", range(4, 8)),
        Change("dated", range(8, 12)),
        Change("removed", range(4)),
    ]
    assert collection.removals(0, 4) == [range(4)]


def test_dates_are_found_by_range(collection, writer):
    photo, regions = entry(3)
    writer.put([(replace(photo, taken=TAKEN), regions)])
    writer.amend([replace(collection.photo(0), taken="2023-01-01T00:00:00")])
    assert collection.patch(13).photo.taken == TAKEN
    ranges = [(None, None), (TAKEN, None), (None, "2024-07-01T18:29:59"), (TAKEN, TAKEN)]
    assert [collection.taken_between(*each) for each in ranges] == [[0, 12], [12], [0], [12]]
    with pytest.raises(InvalidInputError, match="taken"):
        writer.put([(replace(photo, taken="2024:07:01 18:30:00"), regions)])


@pytest.mark.parametrize("paths", [("1.jpg", "0.jpg", "2.jpg"), ("1.jpg", "2.jpg", "3.jpg")], ids=["swap", "chain"])
def test_moves_keep_ids_captions_and_identity(collection, writer, paths):
    before = list(collection.photos())
    writer.move(replace(photo, path=path) for photo, path in zip(before, paths, strict=True))
    after = [collection.find("photos", path) for path in paths]
    assert [(photo.id, photo.identity) for photo in after] == [(photo.id, photo.identity) for photo in before]
    assert [collection.captions(photo) for photo in after] == [["zero"], ["one"], []]
    assert sorted(path for *_, path in collection.names()) == sorted(paths)
    writer.move([replace(after[0], root="other", path="again.jpg")])
    writer.put([entry(9, "again.jpg", root="other")])
    assert collection.find("other", "again.jpg").identity == "photos/0.jpg"


@pytest.mark.parametrize("paths", [("new.jpg", "2.jpg"), ("new.jpg", "new.jpg")])
def test_a_move_onto_a_taken_name_changes_nothing(collection, writer, paths):
    before = list(collection.photos())
    with pytest.raises(InvalidInputError, match="Nothing was moved"):
        writer.move(replace(photo, path=path) for photo, path in zip(before, paths, strict=False))
    assert list(collection.photos()) == before


def test_put_keeps_replaces_or_clears_captions(collection, writer):
    writer.put([entry(0), entry(1), entry(2)], [None, [], ["two", "two"]])
    assert [collection.captions(photo) for photo in collection.photos()] == [["zero"], [], ["two"]]
    assert collection.counts().captions == 2


def test_a_preview_lives_as_long_as_its_photo(collection, writer):
    def files():
        return [file.read_bytes() for file in (collection.directory / previews.PREVIEWS).rglob("*.*")]

    photo, regions = entry(5)
    for content in (b"old", b"new"):
        writer.put([(photo, replace(regions, preview=content))])
        assert files() == [content]
    writer.remove([("photos", "5.jpg")])
    assert files() == []


def test_exclusions_last_until_they_are_readmitted(collection, writer):
    writer.amend([replace(collection.photo(0), fingerprint="1:2:abc")])
    captions = tuple(collection.captions(collection.photo(0)))
    assert writer.exclude([("photos", "0.jpg"), ("photos", "absent.jpg")]) == 1
    assert (collection.excluded(), collection.photo(0)) == ([Exclusion("photos", "0.jpg", "1:2:abc", captions)], None)
    assert [writer.readmit([("photos", "0.jpg")]) for _ in range(2)] == [1, 0]
    assert collection.excluded() == []


FORMS = ["Việt/é.jpg", unicodedata.normalize("NFD", "Việt/é.jpg"), "Vi\u00ea\u0323t/\u00e9.jpg"]


@pytest.mark.parametrize("stored", FORMS, ids=["composed", "decomposed", "mixed"])
@pytest.mark.parametrize("asked", FORMS, ids=["composed", "decomposed", "mixed"])
def test_a_name_matches_in_any_unicode_form(collection, writer, stored, asked):
    assert collection.find("photos", asked) is None  # What this lookup remembers must not hide the next photo.
    (photo_id,) = writer.put([entry(3, stored)])
    assert writer.add_captions([(entry(3, asked)[0], ["kept"])]) == 1
    with Collection(collection.directory) as fresh:
        for reader in (collection, fresh):
            assert reader.find("photos", asked).path == stored
            assert reader.names(asked.partition("/")[0] + "/") == [(photo_id, "photos", stored)]
    writer.put([entry(4, asked)])
    assert (collection.counts().photos, collection.captions(entry(3, stored)[0])) == (4, ["kept"])
    assert writer.exclude([("photos", stored)]) == writer.readmit([("photos", stored)]) == 1
    writer.move([replace(collection.photo(0), path=stored)])
    assert collection.find("photos", asked).id == 0


def test_two_files_that_differ_only_in_form_stay_two_photos(collection, writer, tmp_path):
    names = ["\u00e9.jpg", "e\u0301.jpg"]
    for name in names:
        (tmp_path / name).write_text(name)
    if (tmp_path / names[0]).samefile(tmp_path / names[1]):
        pytest.skip("this file system takes the two forms for one name")
    writer.add_root(tmp_path, "disk")
    ids = [writer.put([(Photo("disk", name, 1, 1, name), entry(0)[1])])[0] for name in names]
    assert [collection.find("disk", name).id for name in names] == ids


def test_restored_records_have_another_lineage(collection, writer, tmp_path):
    shared = collection.revision()
    with Collection(shutil.copytree(collection.directory, tmp_path / "copy")) as copy:
        writer.put([entry(3)])
        later, token = collection.revision(), collection.lineage(collection.revision())
        assert copy.lineage(later) is None
        with copy.writer("test") as other:
            other.put([entry(4), entry(5)])
        writer.remove([("photos", "3.jpg")])
        assert collection.lineage(later) == token != copy.lineage(later)
        assert collection.lineage(shared) == copy.lineage(shared)
        assert copy.lineage(Revision(0, 0)) == ""


@pytest.mark.parametrize(
    "change",
    [
        lambda writer: writer.put([entry(5)]),
        lambda writer: writer.declare_embedding("clip", EMBEDDER),
        lambda writer: writer.remove([("photos", "0.jpg")]),
    ],
)
def test_an_older_format_lasts_until_the_first_write(collection, writer, change):
    replace(collection.manifest, format=1).save(collection.directory)
    assert (faults(writer.collection), format_of(collection)) == ([], 1)
    change(writer)
    assert format_of(collection) == FORMAT
