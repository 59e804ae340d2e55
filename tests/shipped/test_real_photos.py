"""A floor under what the shipped probe learned, on COCO photos that it never saw, and on real Faster R-CNN features."""

import json
import shutil
from collections import defaultdict
from dataclasses import replace

import pytest

from indexer.embedders import DEFAULT_EMBEDDER
from probe.data.splits import split_of
from probe.evaluation import suites
from probe.evaluation.box_precision import true_boxes
from probe.retrieval.galleries import MemoryGallery
from probe.retrieval.pipeline import ranking
from probe.retrieval.scope import Scope
from probe.retrieval.selection import Selection
from probe.text.mentions import Mention
from service.labels import read_instances
from store import Photo
from wordpatch import Engine, index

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
    def likely(query):
        return {hit.image for hit in coco[0].search(query, min_probability=0.5).patches}

    assert MOTORCYCLIST in likely("a [person] wearing a helmet") - likely("a [person] holding an umbrella")


def test_photos_without_embeddings_keep_most_likely_hits_and_change_no_others(coco):
    searcher = coco[0].searcher()
    stored = list(searcher.collection.scan())
    bare = [(replace(photo, id=photo.id + 10**6), replace(regions, embeddings={})) for photo, regions in stored]

    def likely(term, photos):
        scope = Scope(MemoryGallery(searcher.probe, photos), exact=True)
        return {hit.id: hit.score for hit in ranking(term.stages(scope), scope, Selection(min_probability=0.5))}

    for term in searcher.encoder.terms([Mention.alone("person"), Mention.alone("horse")]):
        alone, mixed = likely(term, stored), likely(term, stored + bare)
        assert {patch: score for patch, score in mixed.items() if patch < 10**6} == pytest.approx(alone, abs=1e-4)
        assert 0.7 < sum(patch >= 10**6 for patch in mixed) / len(alone) < 1.3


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
