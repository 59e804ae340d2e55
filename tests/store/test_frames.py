"""A video's frames are photos that share its name, its captions and its fate."""

from dataclasses import replace

import pytest

from store import Collection, Photo
from store.concepts import Concept, ConceptSet, JudgedPhoto, Verdict, picture_key
from store.errors import NotFoundError
from store.maintenance.verify import verify_records
from store.reader import Counts
from store.records import Frame
from tests.tiny import SPACE, random_regions

NAME = "r", "cafe\u0301.mp4"


def frames(numbers, name=NAME):
    return [
        (Photo(*name, 96, 64, name[1], frame=Frame(n, n / 2, n / 2 + 0.5, digest=str(n))), random_regions(n))
        for n in numbers
    ]


@pytest.fixture
def writer(tmp_path):
    with Collection.create(tmp_path / "c", SPACE) as collection, collection.writer("test") as writer:
        writer.put([*frames(range(3)), (Photo("r", "z.jpg", 96, 64), random_regions(9))])
        writer.add_captions([(collection.find(*NAME, 2), ["a street"])])
        yield writer
        assert verify_records(collection) == []


def test_frames_are_found_under_one_name(writer):
    collection = writer.collection
    assert collection.counts() == Counts(photos=4, regions=16, captions=1, videos=1, frames=3)
    assert [each.time for each in collection.find_all("r", "caf\xe9.mp4")] == [0, 0.5, 1]
    assert (collection.find_last(*NAME).number, collection.find_last("r", "y.mp4")) == (2, None)
    assert [photo_id for photo_id, _, _ in collection.names("caf\xe9")] == [0, 4, 8]
    assert [photo.path for photo in collection.files()] == [NAME[1], "z.jpg"]


def test_a_move_takes_all_frames_and_later_ones_keep_the_split(writer):
    collection, first = writer.collection, writer.collection.find(*NAME)
    writer.move([replace(first, path="b.mp4", file="b.mp4", taken="2024-07-01T18:30:00")])
    writer.put(frames([3], ("r", "b.mp4")))
    moved = collection.find_all("r", "b.mp4")
    assert [each.id for each in moved] == [0, 4, 8, 16]
    assert {each.identity for each in moved} == {first.identity}
    assert (collection.captions(moved[2]), collection.taken_between(None, None)) == (["a street"], [0, 4, 8])


@pytest.mark.parametrize("number", [0, 1])
def test_a_frame_replaces_those_from_its_place_on(writer, number):
    writer.put(frames([number]))
    stored = writer.collection.find_all(*NAME)
    assert [each.id for each in stored] == [*range(number), 16]
    assert writer.collection.captions(stored[-1]) == ["a street"]


def test_a_video_is_excluded_as_one_file(writer):
    assert writer.exclude([NAME]) == 1
    assert [(each.name, each.captions) for each in writer.collection.excluded()] == [(NAME, ("a street",))]
    assert writer.collection.counts() == Counts(1, 4, 0)
    with pytest.raises(NotFoundError):
        writer.put(frames([3]))


def test_a_frame_s_verdicts_outlast_a_new_detection_and_go_with_an_exclusion(writer):
    collection, last = writer.collection, writer.collection.find_last(*NAME)

    def judge(editor):
        editor.put_set(ConceptSet("cat", (Concept("cat"),)))
        editor.put_judged("cat", JudgedPhoto(picture_key(last), (last.id,), (Verdict("cat", (0, 0, 9, 9), True),)))

    collection.edit_concepts(judge)
    writer.put(frames(range(3)))
    assert [each.photos for each in collection.judged("cat")] == [(collection.find_last(*NAME).id,)]
    writer.exclude([NAME])
    assert collection.judged("cat") == []
