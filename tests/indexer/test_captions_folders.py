"""Like-named photos in several folders, and captions that lie beside some of them."""

import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from indexer.captions import match_captions, read_captions, require_some_match
from store import Collection, Photo
from store.errors import InvalidInputError
from tests import tiny
from tests.tiny import fingerprint


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return Path(name)


def listing(name, *photos):
    return write(name, "image,caption\n" + "".join(f"{photo},of {photo}\n" for photo in photos))


@pytest.fixture
def indexed(tmp_path, monkeypatch):
    """Stores those files, whose first folders are the roots. What it returns matches a file or folder of captions."""
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:
        collection = stack.enter_context(Collection.create("collection", tiny.SPACE))

        def match(path, **options):
            found = match_captions(collection, read_captions(Path(path)), required=False, **options)
            return {f"{photo.root}/{photo.path}": texts for photo, texts in found.matched}, found.ambiguous

        def index(*files, pictures=True):
            with collection.writer("test") as writer:
                for root, _, path in (file.partition("/") for file in files):
                    writer.add_root(Path(root) if pictures else None, root)
                    source = (path, fingerprint(write(f"{root}/{path}", root + path))) if pictures else ()
                    writer.put([(Photo(root, path, 96, 64, *source), tiny.random_regions(0))])
            return match

        yield index


@pytest.mark.parametrize("given", ["photos", "photos/trip", "photos/home/../trip", "link"])
def test_a_sidecar_describes_the_photo_beside_it(indexed, given):
    match = indexed("photos/1.jpg", "photos/trip/1.jpg", "photos/home/1.jpg", "other/trip/1.jpg")
    write("photos/trip/1.txt", "A dog")
    Path("link").symlink_to("photos/trip")
    assert match(given) == ({"photos/trip/1.jpg": ["A dog"]}, [])


@pytest.mark.parametrize("file", ["metadata.csv", "captions.csv"])
def test_a_table_among_photos_names_those_photos(indexed, file):
    match = indexed(
        "photos/1.jpg", "photos/gone.jpg", "photos/trip/1.jpg", "photos/trip/cafe\u0301.jpg", "photos/café.jpg"
    )
    expected = {"photos/trip/1.jpg": ["of 1.jpg"], "photos/trip/cafe\u0301.jpg": ["of café.jpg"]}
    assert match(listing(f"photos/trip/{file}", "1.jpg", "gone.jpg", "café.jpg")) == (expected, [])


def test_a_table_with_paths_from_the_root_keeps_them_wherever_it_lies(indexed):
    match = indexed("photos/1.jpg", "photos/trip/1.jpg")
    expected = ({"photos/1.jpg": ["of 1.jpg"], "photos/trip/1.jpg": ["of trip/1.jpg"]}, [])
    assert match(listing("photos/trip/all.csv", "1.jpg", "trip/1.jpg")) == expected
    assert match(listing("all.csv", "1.jpg", "trip/1.jpg"), within=Path("photos/trip")) == expected


def test_names_start_from_the_folder_that_was_indexed(indexed):
    match = indexed("photos/1.jpg", "photos/trip/1.jpg")
    assert match(listing("trip.csv", "1.jpg"), within=Path("photos/trip"))[0] == {"photos/trip/1.jpg": ["of 1.jpg"]}
    assert match(listing("photos/trip.csv", "1.jpg"), within=Path("photos/trip")) == ({}, ["1.jpg"])


def test_a_linked_folder_is_the_same_folder_by_either_path(indexed):
    for folder in ("photos", "drive"):
        Path(folder).mkdir()
    Path("photos/old").symlink_to("../drive")
    match = indexed("photos/1.jpg", "photos/old/trip/1.jpg")
    expected = {"photos/old/trip/1.jpg": ["of 1.jpg"]}
    assert match(listing("drive/c.csv", "1.jpg"))[0] == expected
    assert match(listing("c.csv", "1.jpg"), within=Path("photos/old"))[0] == expected
    assert list(match(listing("photos/c.csv", "old/trip/1"))[0]) == list(expected)


def test_the_captions_of_a_photo_that_is_not_indexed_go_nowhere(indexed):
    match = indexed("photos/1.jpg")
    write("photos/trip/1.jpg", "another picture")
    write("photos/trip/1.txt", "A dog")
    for given in ("photos", "photos/trip", listing("c.csv", "trip/1.jpg"), listing("d.csv", "photos/trip/1.jpg")):
        assert match(given) == ({}, [])


def test_outside_the_roots_a_copy_counts_and_a_namesake_does_not(indexed):
    match = indexed("photos/1.jpg", "photos/2.jpg", "photos/trip/1.jpg")
    shutil.copytree("photos/trip", "backup")
    write("backup/1.txt", "A copy")
    write("backup/2.jpg", "another picture")
    write("backup/2.txt", "A namesake")
    assert match("backup") == ({"photos/trip/1.jpg": ["A copy"]}, ["2.jpg"])
    assert match(write("backup/meta_cap.json", '{"2": {"caption": "A namesake"}}')) == ({}, ["2"])
    assert match("backup", by_name=True)[0]["photos/2.jpg"] == ["A namesake"]


def test_photos_without_pictures_are_told_apart_by_the_files_own_folders(indexed):
    match = indexed("imported/1.jpg", "imported/trip/1.jpg", pictures=False)
    write("photos/trip/1.jpg", "")
    write("photos/trip/1.txt", "A dog")
    assert match("photos/trip")[0] == {"imported/trip/1.jpg": ["A dog"]}


@pytest.mark.parametrize(
    ("name", "photo", "same"),
    [
        ("..\\..\\tool\\media\\upload\\4\\0a1b2c3d-dog.png", "r/2019/0a1b2c3d-dog.png", True),
        ("/data/upload/4/1.jpg", "r/images/1.jpg", True),
        ("/data/upload/4/dog.jpg", "r/pets/dog.jpg", True),
        ("https://example.org/b/my%20dog.jpg?signature=a.b", "r/pets/my dog.jpg", True),
        ("/data/local-files/?d=set/pets/1.jpg", "r/pets/1.jpg", True),
        ("export/1.jpg", "r/1.jpg", True),
        ("ﬁsh.jpg", "r/fish.jpg", True),
        ("val/dog.jpg", "r/train/dog.jpg", False),
        ("val/dog.jpg", "train/dog.jpg", False),
        ("/old/val/images/dog.jpg", "r/train/images/dog.jpg", False),
        ("/old/2019/day/dog.jpg", "r/2020/day/dog.jpg", False),
        ("/old/rome/IMG_0001.jpg", "r/paris/IMG_0001.jpg", False),
        ("rome/dog.jpg", "r/paris/dog.jpg", False),
        ("/old/photos/trip/1.jpg", "photos/1.jpg", False),
    ],
)
def test_one_file_name_under_other_folders(indexed, name, photo, same):
    match = indexed(photo)
    assert list(match(listing("c.csv", name))[0]) == [photo] * same
    assert list(match("c.csv", by_name=True)[0]) == [photo]


def test_other_folders_count_only_while_nothing_speaks_against_them(indexed):
    match = indexed("r/1.jpg", "r/2.jpg", "r/3.jpg", "r/images/3.jpg")
    assert list(match(listing("c.csv", "1.jpg", "trip/2.jpg"))[0]) == ["r/1.jpg"]
    assert match(listing("c.csv", "/upload/3.jpg")) == ({}, ["/upload/3.jpg"])


def test_the_wrong_captions_are_noticed_from_names_alone():
    require_some_match({"x/Dog.JPG": ["A dog"]}, ["cat.jpg", Path("photos/dog.jpg")])
    require_some_match({"139": ["A dog"]}, ["COCO_val2014_000000000139.jpg"])
    with pytest.raises(InvalidInputError, match=r"such as 'dog.jpg', and the photos have names such as 'cat.jpg'"):
        require_some_match({"dog.jpg": ["A dog"]}, ["cat.jpg"])
