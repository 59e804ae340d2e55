"""The real models and the shipped probes, on photos without captions. Downloads about 2.5 GB of models."""

import shutil
from dataclasses import replace

import pytest
from PIL import Image

from indexer.datasets.samples import sample_photos
from indexer.detectors.owlvit import DEFAULT_WEIGHTS
from indexer.embedders import DEFAULT_EMBEDDER
from probe.published import SHIPPED
from probe.recipes.context.training.words import detector_vectors
from service.operations.overview import describe
from service.operations.upgrade import upgrade
from store import Collection
from store.index import publish
from store.progress import silent
from store.vectors import cosines
from wordpatch import Engine, index

NAMES = ("chelsea.png", "coffee.png", "camera.png", "astronaut.png")
COLOURS = ("red", "green", "blue")


@pytest.fixture(scope="module")
def without_embeddings(tmp_path_factory):
    photos = tmp_path_factory.mktemp("photos")
    for name in NAMES:
        shutil.copy(sample_photos() / name, photos)
    red, green, blue = Image.open(sample_photos() / "motorcycle_left.png").convert("RGB").split()
    for colour, bands in zip(COLOURS, [(red, green, blue), (green, red, blue), (blue, green, red)], strict=True):
        Image.merge("RGB", bands).save(photos / f"{colour}.png")
    directory = tmp_path_factory.mktemp("plain") / "collection"
    # These tests are of the probes. In 8 bits, which token takes the motorcycle can differ between processors.
    assert index(directory, photos, embedder="none", precision="float32").searchable
    return directory


@pytest.fixture(scope="module")
def upgraded(without_embeddings, tmp_path_factory):
    directory = shutil.copytree(without_embeddings, tmp_path_factory.mktemp("upgraded") / "collection")
    upgrade(directory, embedder=DEFAULT_EMBEDDER)
    with Engine(directory) as engine:
        assert engine.searcher().probe.card.recipe == "context"
        yield engine


@pytest.fixture(scope="module", params=["without_embeddings", "upgraded"])
def engine(request, without_embeddings):
    with Engine(without_embeddings) as plain:
        yield request.getfixturevalue("upgraded") if request.param == "upgraded" else plain


def first(engine, query, **options):
    return engine.search(query, **options).patches[0]


def test_a_bare_folder_can_be_searched_without_training(engine):
    expected = {
        "a tabby [cat] looks at the camera": "chelsea.png",
        "a [spoon] beside the espresso": "coffee.png",
        "a [tripod]": "camera.png",
    }
    assert {query: first(engine, query).image for query in expected} == expected


def test_a_colour_decides_between_things_of_one_kind(engine):
    # Without embeddings, the green motorcycle ties with the blue one.
    colours = COLOURS if engine.searcher().probe.card.embeddings else ("red", "blue")
    assert [first(engine, f"a {colour} [motorcycle]").image for colour in colours] == [f"{c}.png" for c in colours]


@pytest.mark.parametrize("query", ["eine [Katze]", "un [gato]", "[قطة]", "一只[猫]"])
def test_other_languages_need_no_setting(upgraded, query):
    assert first(upgraded, query).image == "chelsea.png"


def test_a_word_that_names_no_thing_finds_its_photo(upgraded):
    assert first(upgraded, "a woman [smiling]").image == "astronaut.png"
    assert first(upgraded, "a coffee break", whole_photos=True).image == "coffee.png"


def test_only_what_is_there_is_likely(upgraded):
    assert first(upgraded, "a [cat]").probability > 0.5
    assert upgraded.search("a [penguin]", min_probability=0.5).patches == []


def test_a_rare_english_word_gets_the_detectors_own_vector(upgraded):
    reader = upgraded.searcher().encoder.reader
    lexicon, interpolating = reader.lexicon, replace(reader, rare_words=None)
    assert lexicon.row_of("gazpacho") is lexicon.row_of("marmoset") is lexicon.row_of("Katze") is None
    soup, monkey = detector_vectors(DEFAULT_WEIGHTS, ["gazpacho", "marmoset"], "cpu", silent) - lexicon.detector_mean
    assert cosines(reader.word("Gazpacho").detector, soup) > 0.95
    assert cosines(interpolating.word("gazpacho").detector, soup) < 0.85
    # Here the tower and the interpolation agree only in part, so they are mixed.
    assert cosines(reader.word("marmoset").detector, monkey) > cosines(interpolating.word("marmoset").detector, monkey)


@pytest.mark.parametrize(("foreign", "english"), [("Katze", "cat"), ("playa", "beach"), ("fromage", "cheese")])
def test_a_translation_keeps_the_vector_of_its_english_word(upgraded, foreign, english):
    reader = upgraded.searcher().encoder.reader
    assert cosines(reader.word(foreign).detector, reader.word(english).detector[0]) > 0.95


def test_a_rare_word_is_still_found_where_the_detector_is_missing(upgraded, tmp_path, caplog):
    reader = upgraded.searcher().encoder.reader
    without = replace(reader, rare_words=replace(reader.rare_words, weights=str(tmp_path / "absent")))
    assert (without.word("marmoset").detector == replace(reader, rare_words=None).word("marmoset").detector).all()
    assert "less precisely" in caplog.text


def test_an_earlier_fit_of_the_shipped_probe_is_noticed_and_upgraded(upgraded, tmp_path):
    directory, probe = shutil.copytree(upgraded.directory, tmp_path / "collection"), upgraded.searcher().probe
    with Collection(directory) as collection:
        with collection.writer("test") as writer:
            publish(writer, type(probe)(replace(probe.card, versions={}), probe.tensors))
        assert "wordpatch upgrade" in describe(collection).advice[0]
        assert upgrade(directory).probe == "published"
        assert describe(collection).advice == []


def test_the_shortened_text_tower_agrees_with_the_whole_one():
    from probe.encoders.image_text.tower import load_tower
    from probe.text.mentions import Mention

    towers = load_tower(DEFAULT_EMBEDDER, "cpu", "auto"), load_tower(DEFAULT_EMBEDDER, "cpu", "torch")
    texts = (
        "kite",
        "two girls feed a goat over a fence",
        "ein Hund im Schnee",
        "雪の中の犬",
        "a very long caption " * 8,
    )
    short, whole = (tower.read([tower.window(Mention.alone(text)) for text in texts]) for tower in towers)
    for text, ours, exact in zip(texts, short, whole, strict=True):
        assert cosines(ours.vector, exact.vector) > 0.985, text
        assert cosines(*(each.states[:-1].astype("f4") for each in (ours, exact))).min() > 0.98, text


def test_pytorch_which_is_the_runtime_of_gpus_finds_the_same(upgraded):
    with Engine(upgraded.directory, "cpu", "torch") as engine:
        assert first(engine, "a tabby [cat]").image == "chelsea.png"


def test_each_shipped_probe_is_small():
    sizes = [sum(file.stat().st_size for file in card.parent.iterdir()) for card in SHIPPED.glob("*/probe.json")]
    assert len(sizes) == 2
    assert max(sizes) < 20_000_000
