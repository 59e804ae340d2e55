import pickle

import numpy as np
import pytest

import wordpatch
from probe.retrieval.selection import Ranked
from service.grounding.assignment import assign
from store import Regions
from store.errors import InvalidInputError, NotFoundError, TooLargeError
from tests.datasets.world import add_photo


def test_each_thing_gets_its_box_however_the_photo_is_named(engine, cli, tmp_path):
    answer = wordpatch.ground(engine, 2, "a kite near a chair")
    assert [(t.word, t.span, t.patch_id, t.box) for t in answer.things] == [
        ("kite", (2, 6), 1, (24, 8, 46, 56)),
        ("chair", (14, 19), 0, (0, 8, 22, 56)),
    ]
    for name in ("night/0.png", "photos/night/0.png", engine.collection.root_folder("photos") / "night/0.png", "3"):
        assert wordpatch.ground(engine, name, "a [kite] near a [chair]") == answer
    assert pickle.loads(pickle.dumps(answer)).sheet().size == (1000, 667)
    options = ["-c", engine.directory, "--sheet", tmp_path / "s.png"]
    assert cli("ground", 2, "a kite near a chair", *options, "--json").json() == answer.model_dump(mode="json")
    assert "24,8,46,56" in cli("ground", "night/0.png", "a kite", *options).out


def test_an_absent_thing_is_unlikely_and_has_no_box_above_the_cut(engine):
    absent = next(thing for thing in ("cat", "dog", "bus") if thing not in engine.collection.photo(0).labels)
    kite, other = wordpatch.ground(engine, 0, f"a kite near a {absent}", context=0, min_probability=0.5).things
    assert (kite.patch_id, other.box, other.probability < 0.5) == (1, None, True)


@pytest.mark.parametrize("world", ["calibrated", "uncalibrated"])
def test_two_mentions_get_two_objects_only_where_the_photo_has_them(request, world, tmp_path):
    directory = request.getfixturevalue(world)
    one = [("cat", (0, 0, 30, 30)), ("cat", (1, 1, 30, 32)), ("bus", (30, 30, 60, 60))]
    add_photo(directory, tmp_path / "extra", "one.png", one)
    add_photo(directory, tmp_path / "extra", "two.png", [*one, ("cat", (0, 60, 30, 90))])
    add_photo(directory, tmp_path / "extra", "none.png", [])
    with wordpatch.Engine(directory) as engine:
        found = {
            n: wordpatch.ground(engine, f"{n}.png", "a cat near a Cat", context=0).things
            for n in ("one", "two", "none")
        }
    assert sorted(thing.box[1] > 50 for thing in found["two"]) == [False, True]
    assert [thing.box[3] < 40 for thing in found["one"]] == [True, True]
    assert [thing.box for thing in found["none"]] == [None, None]


def test_the_mention_that_has_another_choice_gives_way():
    regions = Regions(np.array([[0, 0, 9, 9], [20, 0, 29, 9]], np.float32), np.ones(2), ("", ""), np.zeros((2, 1)))
    black, white = ([Ranked(row, 0, chance, chance) for row, chance in enumerate(p)] for p in ((0.9, 0.8), (0.85, 0.3)))
    assert [hit.id for hit in assign(["cat", "cat"], [black, white], regions)] == [1, 0]


@pytest.mark.parametrize(
    ("photo", "caption", "error"),
    [("absent.png", "cat", NotFoundError), (0, "a [ ]", InvalidInputError), (0, "[cat] " * 65, TooLargeError)],
)
def test_a_mistake_is_refused(engine, photo, caption, error):
    with pytest.raises(error):
        wordpatch.ground(engine, photo, caption)


def test_the_route_answers_as_python_does(engine, server):
    api, expected = server(engine.directory), wordpatch.ground(engine, 0, "a kite").model_dump(mode="json")
    for photo in ({"patch_id": 3}, {"image": "night/0.png"}, {"image": "night/0.png", "root": "photos"}):
        assert api.post("/v1/ground", json={"caption": "a kite", **photo}).json() == expected
    statuses = [
        api.post("/v1/ground", json={"caption": "a", **photo}).status_code for photo in ({}, {"image": "night"})
    ]
    assert statuses == [422, 404]
