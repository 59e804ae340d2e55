"""A floor under what the shipped probe learned, on COCO photos that it never saw, and on real Faster R-CNN features."""

import json
import shutil
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

from indexer.embedders import DEFAULT_EMBEDDER
from probe.data.splits import split_of
from probe.evaluation.box_precision import true_boxes
from probe.retrieval.galleries import MemoryGallery
from probe.retrieval.pipeline import ranking
from probe.retrieval.scope import Scope
from probe.retrieval.selection import Selection
from probe.text.mentions import Mention
from service.grounding.locating import named_photo
from service.labels import read_instances
from store import Photo
from store.boxes import overlaps
from tools.fitting import clause_networks, suites
from tools.fitting.clause_examples import balanced, examples_of
from tools.fitting.meaning import meaning_queries
from wordpatch import Engine, find, ground, index

CLASSES = ("horse", "skateboard", "surfboard")
PHOTOS_PER_CLASS = 10
MOTORCYCLIST = "000000152120.jpg"


@pytest.fixture(scope="module")
def coco(data, tmp_path_factory):
    """For each class, the first held-out photos that show it with a person, and one of a motorcyclist."""
    instances, photos = json.loads((data / "coco/instances.json").read_bytes()), tmp_path_factory.mktemp("photos")
    names, shown = {each["id"]: each["name"] for each in instances["categories"]}, defaultdict(set)
    for box in instances["annotations"]:
        shown[names[box["category_id"]]].add(f"{box['image_id']:012}.jpg")
    for name in CLASSES:
        unseen = [f for f in sorted(shown[name] & shown["person"]) if split_of(Photo("", f, 1, 1).identity) != "train"]
        for file in unseen[:PHOTOS_PER_CLASS]:
            shutil.copy(data / "coco/images" / file, photos)
    shutil.copy(data / "coco/images" / MOTORCYCLIST, photos)
    directory = tmp_path_factory.mktemp("coco") / "collection"
    index(directory, photos, captions=data / "coco/captions.json", embedder=DEFAULT_EMBEDDER)
    with Engine(directory) as engine:
        stored = list(engine.collection.photos())
        captions = [(photo.id, text) for photo in stored for text in engine.collection.captions(photo)]
        yield engine, true_boxes(read_instances(data / "coco/instances.json", engine.collection)), captions


def figures(coco, **options):
    engine, truth, captions = coco

    def search(mention, k):
        hits = engine.search(mention.caption, span=mention.span, k=k, **options).patches
        return [(engine.collection.patch(hit.id).photo.id, hit.box) for hit in hits]

    return suites.measure(suites.suite_queries(truth, captions), truth, search)


def test_the_caption_decides_the_instance_the_sense_and_the_action(coco):
    alone, in_context = figures(coco, context=0), figures(coco)
    assert in_context["kind P@10"] > 0.9
    for figure, floor in {"own@1": 0.45, "sense P@10": 0.85, "company P@5": 0.5, "action P@10": 0.7}.items():
        assert in_context[figure] > max(floor, alone[figure] + 0.15), figure


def test_a_small_other_thing_makes_a_hit_likely(coco):
    helmet, umbrella = (
        dict(likely(coco, f"a [person] {words}")) for words in ("wearing a helmet", "holding an umbrella")
    )
    assert named_photo(coco[0].collection, MOTORCYCLIST).id in helmet.keys() - umbrella.keys()


@pytest.mark.parametrize("caption", ["a [surfboard]", "a [person] without a skateboard"])
def test_grounding_gives_a_stored_patch_the_probability_that_a_search_does(coco, caption):
    for hit in coco[0].search(caption, k=8, per_photo=1).patches:
        (thing,) = ground(coco[0], hit.id, caption).things
        assert (thing.patch_id, thing.probability) == (hit.id, pytest.approx(hit.probability, abs=1e-4))


def likely(coco, query, **options):
    """As photo and box."""
    hits = coco[0].search(query, k=200, min_probability=0.5, **options).patches
    return [(coco[0].collection.patch(hit.id).photo.id, hit.box) for hit in hits]


def centre(box):
    return (box[0] + box[2]) / 2


def touches(truth, name, photo, box):
    return overlaps(box, truth[name].get(photo, [])).any()


def is_left_of_a_horse(truth, photo, box):
    return any(centre(box) < centre(horse) for horse in truth["horse"].get(photo, []))


def is_largest(truth, photo, box):
    largest = max(truth["person"][photo], key=lambda own: (own[2] - own[0]) * (own[3] - own[1]))
    return overlaps(box, largest).max() > 0.5


CLAUSES = {
    "a [person] without a skateboard": lambda truth, *hit: not touches(truth, "skateboard", *hit),
    "eine [Person] ohne Skateboard": lambda truth, *hit: not touches(truth, "skateboard", *hit),
    "スケートボードのない[人]": lambda truth, *hit: not touches(truth, "skateboard", *hit),
    "a [person] with a horse": lambda truth, photo, box: photo in truth["horse"],
    "a [person] above a skateboard": lambda truth, *hit: touches(truth, "skateboard", *hit),
    "a [person] to the left of a horse": is_left_of_a_horse,
    "one [person]": lambda truth, photo, box: len(truth["person"][photo]) == 1,
    "at least three [people]": lambda truth, photo, box: len(truth["person"][photo]) >= 3,
    "the largest [person]": is_largest,
    "a [person] riding a skateboard": lambda truth, *hit: touches(truth, "skateboard", *hit),
    "骑马的[人]": lambda truth, *hit: touches(truth, "horse", *hit),
    "a [person] riding a horse": lambda truth, *hit: touches(truth, "horse", *hit),
}


@pytest.mark.parametrize("query", CLAUSES)
def test_likely_hits_obey_their_clause(coco, query):
    obeying, bare = ([CLAUSES[query](coco[1], *hit) for hit in likely(coco, each)] for each in (query, "a [person]"))
    assert len(obeying) >= 3
    assert np.mean(obeying) >= max(0.75, np.mean(bare) + 0.1)


@pytest.mark.parametrize(
    "wordings",
    [
        ("horse", "a horse", '"horse"', "show me photos of a horse", "ＨＯＲＳＥ"),
        ("Pferd", "ein Pferd", "„das Pferd“", "zeig mir ein Pferd"),
        ("caballo", "un caballo", "muéstrame el caballo"),
        ("马", "一匹马", "给我看马的照片"),
    ],
)
def test_articles_requests_and_quotation_marks_change_nothing(coco, wordings):
    first, *others = (likely(coco, wording) for wording in wordings)
    assert len(first) >= 5
    assert others == [first] * len(others)


def test_a_name_of_two_words_is_one_thing_in_another_language(coco):
    hits = likely(coco, "لوح تزلج")
    assert len(hits) >= 3
    assert np.mean([touches(coco[1], "skateboard", *hit) for hit in hits]) > 0.75


def test_or_finds_what_each_name_finds(coco):
    assert set(likely(coco, "a horse or a surfboard")) == {*likely(coco, "horse"), *likely(coco, "surfboard")}


def test_words_that_cannot_be_checked_lower_every_hit(coco):
    plain, ordinal = (coco[0].search(query, k=1) for query in ("a person", "the third person from the left"))
    assert ordinal.query.reading.unchecked == ["third", "from the left"]
    assert ordinal.patches[0].probability < 0.65 * plain.patches[0].probability


def test_looking_like_a_deed_does_not_make_up_for_a_contradicted_clause(coco):
    riders = dict(likely(coco, "a [person] riding a horse"))
    assert len(riders) >= 3
    assert not riders.keys() & dict(likely(coco, "a [person] riding a horse, with no horse")).keys()


def test_grounding_obeys_a_denial(coco):
    with_it, without = (
        ground(coco[0], MOTORCYCLIST, f"a [person] {word} a motorcycle").things[0] for word in ("with", "without")
    )
    assert with_it.probability > 0.5 > 0.1 > without.probability


def test_the_clauses_networks_can_be_fitted(coco):
    (engine, truth, _), searcher = coco, coco[0].searcher()
    gallery, planner = (
        MemoryGallery(searcher.probe, engine.collection.scan()),
        searcher.probe.planner(searcher.encoder.reader),
    )
    found = list(examples_of(meaning_queries(truth, []), planner, searcher.encoder, gallery, truth))
    without, numbers = ([each for each in found if each.query.suite == name] for name in ("without", "number"))
    assert clause_networks.thing(without, balanced(without), ["logit"]).perceptron.linear[0] > 0.3
    assert clause_networks.counted(numbers).perceptron.linear[0] > 0.3


def test_photos_without_embeddings_keep_most_likely_hits_and_change_no_others(coco):
    searcher = coco[0].searcher()
    stored = list(searcher.collection.scan())
    bare = [(replace(photo, id=photo.id + 10**6), replace(regions, embeddings={})) for photo, regions in stored]

    def scores(term, photos):
        scope = Scope(MemoryGallery(searcher.probe, photos), exact=True)
        return {hit.id: hit.score for hit in ranking(term.stages(scope), scope, Selection(min_probability=0.5))}

    for term in searcher.encoder.terms([Mention.alone("person"), Mention.alone("horse")]):
        alone, mixed = scores(term, stored), scores(term, stored + bare)
        assert {patch: score for patch, score in mixed.items() if patch < 10**6} == pytest.approx(alone, abs=1e-4)
        # The lift of a common thing rests on embeddings, and a third of these photos show a horse.
        unlifted = np.array(list(scores(replace(term, lifted=False), stored + bare)))
        assert 0.7 < np.sum(unlifted >= 10**6) / np.sum(unlifted < 10**6) < 1.3


def test_a_thing_is_likelier_where_it_is_common_and_an_absent_one_is_not(coco):
    searcher = coco[0].searcher()
    stored = list(searcher.collection.scan())

    def scores(term, photos):
        scope = Scope(MemoryGallery(searcher.probe, photos), exact=True)
        return {hit.id: hit.score for hit in ranking(term.stages(scope), scope, Selection(min_probability=1e-3))}

    gains = []
    for term in searcher.encoder.terms([Mention.alone("horse"), Mention.alone("walrus")]):
        together, apart = scores(term, stored), [scores(term, [each]) for each in stored]
        gains.append(max(together[patch] - own[patch] for own in apart for patch in own.keys() & together.keys()))
    assert gains[0] > 0.5
    assert gains[1] == pytest.approx(0, abs=1e-3)


def test_the_more_specific_class_gets_an_object(coco):
    names = [match.name for match in find(coco[0], ["an [animal]", "a [horse]"])]
    assert names.count("horse") > max(4 * names.count("animal"), PHOTOS_PER_CLASS - 1)


def test_faster_rcnn_features_are_searched_before_any_training(cli, data, tmp_path):
    folder = data / "features"
    options = ["--images", folder / "images", "--vocabulary", folder / "objects_vocab.txt"]
    cli(
        "import", folder / "train2014_obj36.tsv", *options, "--embedder", DEFAULT_EMBEDDER, "-c", tmp_path, "--json"
    ).json()
    expected = {
        "a [carrot] on a board": ("201446", "carrot"),
        "a [kitten] in an old car": ("573195", "cat"),
        "the [helmet] of a skier": ("131486", "helmet"),
        "a [helmet] at a ball game": ("207647", "helmet"),
        "ein [Bett]": ("084002", "bed"),
    }
    with Engine(tmp_path) as engine:
        best = {query: engine.search(query).patches[0] for query in expected}
        assert {query: (hit.image[-6:], hit.label) for query, hit in best.items()} == expected
        alike = engine.similar(best["the [helmet] of a skier"].id).patches
    assert next(hit for hit in alike if not hit.image.endswith("131486")).label in ("helmet", "head")
