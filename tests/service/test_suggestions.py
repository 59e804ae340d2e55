from types import SimpleNamespace

import pytest

from service.operations import suggestions
from service.operations.catalogue import Catalogue
from store import Collection, Photo
from tests.tiny import SPACE, random_regions

COUNTS = {"dog": 9, "hot dog": 2, "Television": 3, "travel bag": 7, "couch": 4, "person": 50, "glasses": 1}


def engine_that_finds(*labels):
    hits = [SimpleNamespace(label=label, probability=None) for label in labels]
    return SimpleNamespace(search=lambda *_, **__: SimpleNamespace(patches=hits))


@pytest.mark.parametrize(
    ("typed", "found", "offered"),
    [
        ("dogs", [], ["dog", "hot dog"]),
        (" DOG", ["couch"], ["dog", "hot dog", "couch"]),
        ("people", [], ["person"]),
        ("glass", [], ["glasses"]),
        ("telivision", ["couch"], ["Television", "couch"]),
        ("tv", ["couch", "Television"], ["Television", "couch", "travel bag"]),
        ("sofa", ["dog", "couch", "couch", "couch"], ["couch", "dog"]),
        ("xyz", [], []),
    ],
)
def test_labels_are_offered_by_form_spelling_and_meaning(typed, found, offered):
    assert [offer.label for offer in suggestions.labels_like(typed, COUNTS, engine_that_finds(*found))] == offered


def test_labels_and_folders_over_rest(server, trained_template):
    api = server(trained_template)
    everything = api.get("/v1/suggestions").json()
    best = api.get("/v1/labels", params={"like": "Buses"}).json()["labels"][0]
    assert (best["label"], best in everything["labels"]) == ("bus", True)
    assert everything["folders"] == ["day", "night"]
    assert api.get("/v1/folders", params={"like": "IGH"}).json() == {"folders": ["night"]}


@pytest.fixture
def collection(tmp_path):
    photos = [(Photo("r", f"{n // 100}/{n // 10}/{n}.jpg", 96, 64), random_regions(n)) for n in range(300)]
    with Collection.create(tmp_path / "c", SPACE) as made, made.writer("test") as writer:
        writer.put(photos)
        yield made, writer


def test_folders_cover_photos_that_are_not_sampled(collection, monkeypatch):
    monkeypatch.setattr(suggestions, "_PHOTOS_SAMPLED", 5)
    made, _ = collection
    assert set(suggestions.suggest(made).folders) == {"0", "1", "2"} | {f"{n // 10}/{n}" for n in range(30)}
    assert Catalogue(lambda: made).folders(3) == ["0", "1", "2"]


def test_label_counts_follow_changes_even_after_an_interruption(collection):
    made, writer = collection
    catalogue = Catalogue(lambda: made)
    with pytest.raises(ZeroDivisionError):
        catalogue.label_counts(lambda: 1 / 0)
    for step in range(2):
        writer.remove([("r", f"0/0/{step}.jpg")])
        writer.put([(Photo("r", "0/0/5.jpg", 96, 64), random_regions(1000 + step))])
        labels = [label for photo in made.photos() for label in set(photo.labels)]
        assert catalogue.label_counts() == {label: labels.count(label) for label in labels}
