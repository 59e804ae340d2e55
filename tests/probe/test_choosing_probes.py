"""The suites' figures and the score by which `train` chooses, on cases worked out by hand."""

import json
import shutil
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from probe.data.pairs import find_pairs, sample
from probe.evaluation.search_score import cases_from_captions
from probe.evaluation.selection import held_out_pairs, is_held_out
from probe.published import load_published
from probe.text.mentions import Mention
from store import Collection, FeatureSpace, Photo
from tests import tiny
from tools.fitting import suites
from wordpatch import train

LEFT, BESIDE, FAR = (0, 0, 10, 10), (9, 0, 19, 10), (50, 0, 60, 10)


def test_the_suites_queries_and_figures():
    truth = {"person": {n: [LEFT] for n in range(40)}, "horse": {n: [BESIDE if n < 4 else FAR] for n in range(10)}}
    captions = [(n, f"A {'white' if n < 2 else 'brown'} Horse stands") for n in range(12)]
    queries = suites.suite_queries(truth, captions)
    assert {query.mention.caption for query in queries if query.suite != "kind"} == {
        *("A white animal stands", "A brown animal stands", "a person near a horse"),
        *("a man riding a horse", "a person riding a horse", "a white horse", "a brown horse"),
    }

    def search(mention, k):
        """Photos 1 to 12 in order, whatever is asked."""
        boxes = truth["person"] if mention.word in ("man", "person") else truth["horse"]
        return [(n, boxes.get(n, [LEFT])[0]) for n in range(1, 13)][:k]

    expected = [0.9, 0.1, 0.9, 1.0, 0.3, 0.5]
    assert list(suites.measure(queries, truth, search).values()) == pytest.approx(expected)


def test_a_caption_overrules_the_detectors_label(tmp_path):
    regions = replace(tiny.random_regions(0, count=2), labels=("cat", "bus"))
    photos = [(Photo("r", name, 96, 64), regions) for name in ("agrees", "differs")]
    with Collection.create(tmp_path / "c", tiny.SPACE) as collection, collection.writer("test") as writer:
        agrees, differs = writer.put(
            [*photos[:1], (photos[1][0], replace(regions, labels=("cat", "dog")))], [["a cat"], ["a bus"]]
        )
        cases = {case.mention.word: case.boxes for case in cases_from_captions(collection, list(collection.scan()))}
    assert cases == {"cat": {agrees: [regions.boxes[0].tolist()]}, "bus": {differs: []}}


def test_peoples_boxes_stop_a_probe_that_learned_wrong_labels(trained_template, tiny_bert, tmp_path):
    directory = shutil.copytree(trained_template, tmp_path / "collection")
    with Collection(directory) as collection, collection.writer("test") as writer:
        stored = list(collection.scan())
        writer.put([(photo, replace(each, labels=each.labels[1:] + each.labels[:1])) for photo, each in stored])
    annotations = [
        {"image_id": photo.id, "category_id": tiny.THINGS.index(label), "bbox": [x1, y1, x2 - x1, y2 - y1]}
        for photo, regions in stored
        for label, (x1, y1, x2, y2) in zip(regions.labels, regions.boxes.tolist(), strict=True)
    ]
    images = [{"id": photo.id, "file_name": photo.path} for photo, _ in stored]
    categories = [{"id": number, "name": name} for number, name in enumerate(tiny.THINGS)]
    (tmp_path / "i.json").write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )
    trained = train(directory, encoder=tiny_bert, boxes=tmp_path / "i.json")
    assert not trained.published
    assert trained.comparison.new < trained.comparison.in_use - 0.2


def test_held_out_pairs_are_sampled_before_features_are_read(trained_template, tmp_path):
    with Collection(trained_template) as collection:
        probe = load_published(collection)
        expected = sample(find_pairs(collection, lambda photo: is_held_out(photo, probe)), 20)
        found = held_out_pairs(collection, probe, 20)
    assert [(pair.mention, pair.patch_id) for pair in found] == [(pair.mention, pair.patch_id) for pair in expected]
    regions = replace(tiny.random_regions(0, count=1, width=32_768), labels=("cat",))
    with Collection.create(tmp_path / "c", FeatureSpace("wide", "", "", 32_768)) as wide:
        with wide.writer("test") as writer:
            writer.put([(Photo("r", f"{n}.jpg", 96, 64), regions) for n in range(400)], [["a cat"]] * 400)
        tracemalloc.start()
        (pair,) = held_out_pairs(wide, probe, 1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert (pair.mention, np.array_equal(pair.feature, regions.features[0])) == (Mention("a cat", (2, 5)), True)
    assert peak < 20 * regions.features.nbytes
