"""The toy collection with probabilities, and with photos added to order."""

from dataclasses import replace

import numpy as np
from PIL import Image

from probe.published import probe_in_use
from store import Collection, Photo, Regions
from store.events import ROWS_PER_FRAME
from store.index.publishing import publish
from store.records import Frame
from tests.clips import write_clip
from tests.tiny import THINGS, fingerprint
from tests.waiting import job_at
from wordpatch import Engine

RED = (255, 0, 0)
# A name, the left edge, and the frames that show it. The first cat is hidden for a moment.
STREET = [("cat", 0, [0, 1, 2, 4, 5]), ("cat", 32, [2, 3]), ("cat", 0, [8, 9]), ("dog", 64, range(10))]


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
        looks = _looks(collection)
        features = np.array([sum(looks[part] for part in name.split("+")) for name, _ in things], np.float16)
        boxes = np.array([box for _, box in things], np.float32).reshape(-1, 4)
        names = tuple(name for name, _ in things)
        regions = Regions(boxes, np.ones(len(things), np.float32), names, features.reshape(len(things), 32))
        root = "uploads" if folder.name == "uploads" else writer.add_root(folder, folder.name)
        writer.put([(Photo(root, path, *size, path, fingerprint(file)), regions)])
        return list(collection.find(root, path).patch_ids)


def add_video(directory, folder, path, things, seed=0):
    """Two frames a second, all of them stored. `things` are as in `STREET`, each painted red and with its own track."""
    count = max(max(frames) for _, _, frames in things) + 1
    shown = [[each for each in things if number in each[2]] for number in range(count)]
    ground = np.random.default_rng(seed).integers(0, 256, (4, 6, 1), np.uint8).repeat(16, 0).repeat(16, 1)
    pictures = [np.repeat(ground, 3, axis=2) for _ in shown]
    for picture, here in zip(pictures, shown, strict=True):
        for _, left, _ in here:
            picture[40:56, left : left + 16] = RED
    file = write_clip(folder / path, pictures, [number / 2 for number in range(count)])
    with Collection(directory) as collection, collection.writer("test") as writer:
        root, looks, entries = writer.add_root(folder, folder.name), _looks(collection), []
        for number, here in enumerate(shown):
            tracks = tuple(min(each[2]) * ROWS_PER_FRAME + things.index(each) for each in here)
            frame = Frame(
                number, number / 2, number / 2 + 0.5, number == count - 1, digest=f"{path} {number}", tracks=tracks
            )
            boxes = np.array([(left, 40, left + 16, 56) for _, left, _ in here], np.float32).reshape(-1, 4)
            names = tuple(name for name, _, _ in here)
            features = np.array([looks[name] for name in names], np.float16).reshape(-1, 32)
            photo = Photo(root, path, 96, 64, path, fingerprint(file), frame=frame)
            entries.append((photo, Regions(boxes, np.ones(len(here), np.float32), names, features)))
        writer.put(entries)


def _looks(collection):
    toy = [regions for photo, regions in collection.scan() if photo.root == "photos"]
    return {t: np.mean([r.features[r.labels.index(t)] for r in toy if t in r.labels], axis=0) for t in THINGS}


def is_red(image):
    return np.allclose(np.median(np.asarray(image.convert("RGB")).reshape(-1, 3), axis=0), RED, atol=30)


def finished(api, *queries, **fields):
    return job_at(
        api, api.post("/v1/finds", json={"queries": queries, **fields}).raise_for_status().headers["location"]
    )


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
