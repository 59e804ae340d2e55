"""The whole fit of a shipped probe, on the toy world with tiny models."""

import json
from dataclasses import replace

from probe.model import load_probe
from probe.published import ANY_DETECTOR
from probe.training.fitting import fit
from store import Collection
from store.index import publish
from tests import tiny, tiny_siglip
from tools.fitting import shipping
from wordpatch import Engine

NAMES = [*tiny.THINGS, *(a + b for a in "bcdefghijk" for b in "lmnopqrstu")]  # Enough for a word to have 96 rivals.
SENSES = "".join(f"{word}%1:06:00:: 1 1 9\n" for word in ("gizmo", "widget", "cat", "dog")) + "red%3:00:00:: 1 1 9\n"


def write_boxes(collection, file):
    photos = list(collection.scan())
    boxes = [
        {"image_id": photo.id, "category_id": tiny.THINGS.index(label), "bbox": [x1, y1, x2 - x1, y2 - y1]}
        for photo, regions in photos
        for label, (x1, y1, x2, y2) in zip(regions.labels, regions.boxes.tolist(), strict=True)
    ]
    images = [{"id": photo.id, "file_name": photo.path, "width": 96, "height": 64} for photo, _ in photos]
    categories = [{"id": number, "name": name} for number, name in enumerate(tiny.THINGS)]
    file.write_text(json.dumps({"images": images, "annotations": boxes, "categories": categories}))
    return file


def test_a_fitted_probe_finds_the_toy_things(toy_template, tiny_owlvit, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "tools.fitting.networks.fit",
        lambda model, loss, count, schedule: fit(model, loss, count, replace(schedule, steps=60, batch_size=128)),
    )
    monkeypatch.setattr("tools.fitting.tasks._CAPTIONS_PER_CLASS", 12)
    monkeypatch.setattr("tools.fitting.sense_examples._ABSENT", 10)
    (tmp_path / "index.sense").write_text(SENSES)
    siglip, space = tiny_siglip.save_siglip(tmp_path / "siglip"), replace(tiny.SPACE, weights=tiny_owlvit)
    directory = tiny_siglip.embedded_copy(toy_template, siglip, tmp_path / "collection", space, overlapping=False)
    with Collection(directory) as collection:
        with collection.writer("test") as writer:
            writer.add_captions(
                (each, ["a {} with a {} and a {}".format(*each.labels)]) for each in list(collection.photos())[:40]
            )
        boxes = write_boxes(collection, tmp_path / "instances.json")
        shipping.ship(collection, boxes, NAMES, tmp_path / "index.sense", tmp_path / "shipped")
        probe = load_probe(tmp_path / "shipped")
        with collection.writer("test") as writer:
            publish(writer, probe)
    assert (tmp_path / "shipped" / ANY_DETECTOR).is_file()
    assert probe.card.features.keys() == {"kind", "scene", "context", "sense"}
    with Engine(directory) as engine:
        hits = [(thing, hit) for thing in tiny.THINGS for hit in engine.search(f"a [{thing}]").patches]
    assert sum(hit.label == thing for thing, hit in hits) >= 40  # Of 80, where chance is 10.
    assert all(0 < hit.probability < 1 for _, hit in hits)
