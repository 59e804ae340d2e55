"""The toy collection with probabilities, and with photos added to order."""

import time
from dataclasses import replace

import numpy as np
from PIL import Image

from probe import probe_in_use
from store import Collection, Photo, Regions
from store.index.publishing import publish
from tests.tiny import THINGS, fingerprint
from wordpatch import Engine

RED = (255, 0, 0)


def separating_calibration(directory):
    with Engine(directory) as engine:
        hits = [(thing, hit) for thing in THINGS for hit in engine.search(f"[{thing}]", k=640, context=0).patches]
    lowest_right = min(hit.score for thing, hit in hits if hit.label == thing)
    highest_wrong = max(hit.score for thing, hit in hits if hit.label != thing)
    assert highest_wrong < lowest_right
    slope = 4 / (lowest_right - highest_wrong)
    return {"slope": slope, "intercept": -slope * (lowest_right + highest_wrong) / 2}


def publish_calibration(directory, calibration):
    with Collection(directory) as collection, collection.writer("test") as writer:
        probe = probe_in_use(collection, collection.manifest.publication)
        metrics = {name: value for name, value in probe.card.metrics.items() if name != "calibration"}
        probe.card = replace(probe.card, metrics=metrics | ({"calibration": calibration} if calibration else {}))
        publish(writer, probe)


def patches_of(directory, thing):
    with Collection(directory) as collection:
        return [p.id + row for p in collection.photos() for row, label in enumerate(p.labels) if label == thing]


def add_photo(directory, folder, path, things, size=(60, 100), orientation=1, picture=None):
    """A white photo, or else that picture, under the root of that folder. `things` are (name, box), each painted red.

    A name such as "cat+dog" is a region that looks like both. Gives the patches' ids.
    """
    image = Image.new("RGB", size, "white")
    for _, box in things:
        image.paste(RED, box)
    image = picture or image
    file, exif = folder / path, Image.Exif()
    file.parent.mkdir(parents=True, exist_ok=True)
    exif[0x0112] = orientation
    (image.transpose(Image.Transpose.ROTATE_90) if orientation == 6 else image).save(file, exif=exif.tobytes())
    with Collection(directory) as collection, collection.writer("test") as writer:
        toy = [regions for photo, regions in collection.scan() if photo.root == "photos"]
        looks = {t: np.mean([r.features[r.labels.index(t)] for r in toy if t in r.labels], axis=0) for t in THINGS}
        features = np.array([sum(looks[part] for part in name.split("+")) for name, _ in things], np.float16)
        boxes = np.array([box for _, box in things], np.float32).reshape(-1, 4)
        names = tuple(name for name, _ in things)
        regions = Regions(boxes, np.ones(len(things), np.float32), names, features.reshape(len(things), 32))
        root = "uploads" if folder.name == "uploads" else writer.add_root(folder, folder.name)
        writer.put([(Photo(root, path, *size, path, fingerprint(file)), regions)])
        return list(collection.find(root, path).patch_ids)


def is_red(image):
    return np.allclose(np.median(np.asarray(image.convert("RGB")).reshape(-1, 3), axis=0), RED, atol=30)


def finished(api, *queries):
    address = api.post("/v1/finds", json={"queries": queries}).raise_for_status().headers["location"]
    while (job := api.get(address).json())["status"] in ("queued", "running"):
        time.sleep(0.02)
    return job


def instances_of(directory, classes, photos=None):
    """A COCO document with the true boxes of those things in the first toy photos."""
    with Collection(directory) as collection:
        listed = list(collection.photos())[:photos]
    boxes = [
        {"image_id": photo.id + 1, "category_id": classes.index(label) + 1, "bbox": [24 * row, 8, 22, 48]}
        for photo in listed
        for row, label in enumerate(photo.labels)
        if label in classes
    ]
    return {
        "info": {},
        "images": [{"id": photo.id + 1, "file_name": photo.path} for photo in listed],
        "categories": [{"id": number, "name": name} for number, name in enumerate(classes, start=1)],
        "annotations": boxes,
    }
