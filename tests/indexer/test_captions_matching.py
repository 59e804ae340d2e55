import pytest

from indexer.captions import attach_captions, match_captions
from store import Collection, Photo
from store.errors import InvalidInputError, NotFoundError
from tests import tiny

PHOTOS = {
    "home": ["train/1.jpg", "test/1.jpg", "Café.JPG", "deep/down/2.png", "3.jpg", "same.jpg", "000000000139.jpg"],
    "work": ["same.jpg", "285", "COCO_val2014_000000000632", "1000092795", "http://example.org/a/9.jpg"],
}


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    with Collection.create(tmp_path_factory.mktemp("collection"), tiny.SPACE) as opened:
        with opened.writer("test") as writer:
            photos = [Photo(root, path, 96, 64) for root, paths in PHOTOS.items() for path in paths]
            writer.put([(photo, tiny.random_regions(0)) for photo in photos])
        yield opened


def matches(collection, *names, root=None):
    found = match_captions(collection, {name: [name] for name in names}, root)
    return {f"{photo.root}/{photo.path}": texts for photo, texts in found.matched}, found


@pytest.mark.parametrize(
    ("name", "photo"),
    [
        ("train/1.jpg", "home/train/1.jpg"),
        ("C:\\data\\test\\1.jpg", "home/test/1.jpg"),
        ("./cafe\u0301.jpg", "home/Café.JPG"),
        ("2.png", "home/deep/down/2.png"),
        ("3", "home/3.jpg"),
        ("/mnt/work/same.jpg", "work/same.jpg"),
        ("139", "home/000000000139.jpg"),
        ("val2014/COCO_val2014_000000000139.jpg", "home/000000000139.jpg"),
        ("000000000285.jpg", "work/285"),
        ("000000000632.jpg", "work/COCO_val2014_000000000632"),
        ("1000092795.jpg", "work/1000092795"),
        ("9.jpg", "work/http://example.org/a/9.jpg"),
    ],
)
def test_names_that_mean_one_photo(collection, name, photo):
    assert matches(collection, name)[0] == {photo: [name]}


@pytest.mark.parametrize("name", ["val/1.jpg", "3.png", "139.jpg", "3.jpg.1", "rain/1.jpg", "/"])
def test_names_that_mean_none(collection, name):
    with pytest.raises(InvalidInputError, match=rf"such as '{name}', and the photos have names such as '000"):
        matches(collection, name)


def test_ambiguous_names_are_never_guessed(collection):
    matched, found = matches(collection, "1.jpg", "same.jpg", "a/3.jpg", "b/3.jpg", "2.png")
    assert list(matched) == ["home/deep/down/2.png"]
    assert found.unmatched == found.ambiguous == ["1.jpg", "same.jpg", "a/3.jpg", "b/3.jpg"]
    with pytest.raises(InvalidInputError, match=r"'same.jpg' is ambiguous.*--root"):
        matches(collection, "same.jpg")
    assert list(matches(collection, "same.jpg", root="work")[0]) == ["work/same.jpg"]
    with pytest.raises(NotFoundError, match="home, work"):
        matches(collection, "same.jpg", root="play")


def test_a_closer_name_wins_and_spellings_of_one_name_join(collection):
    matched, found = matches(collection, "other/3.jpg", "3.jpg", "3.JPG", "139", "000000000139.jpg")
    assert matched == {"home/3.jpg": ["3.jpg", "3.JPG"], "home/000000000139.jpg": ["139", "000000000139.jpg"]}
    assert found.unmatched == ["other/3.jpg"]


def test_attaching_adds_once_and_replaces_on_request(toy):
    with Collection(toy) as collection, collection.writer("test") as writer:
        photo = collection.find("photos", "day/1.png")
        before = collection.captions(photo)
        added = [attach_captions(writer, {"1.png": ["A new one"]}).added for _ in range(2)]
        assert (added, collection.captions(photo)) == ([1, 0], [*before, "A new one"])
        attach_captions(writer, {"1.png": ["Only this"]}, replace=True)
        assert collection.captions(photo) == ["Only this"]


def test_the_command_reports_what_matched_no_photo(cli, toy, tmp_path):
    (path := tmp_path / "c.csv").write_text("image,caption\n1.png,A cat\n1.png,A pet\nnone.png,A dog\n")
    assert (
        "2 for 1 photo, 2 of them new. 1 name matched no photo, such as 'none.png'"
        in cli("captions", path, "-c", toy).out
    )
    report = cli("captions", path, "-c", toy, "--json").json()
    assert (report["added"], report["unmatched_examples"]) == (0, ["none.png"])
