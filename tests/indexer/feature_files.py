"""Small files of features in each format, written as their extractors write them."""

import base64
import json
from dataclasses import dataclass

import numpy as np

from store import Collection

NAMES = ["cat", "dog", "bus", "kite"]


@dataclass
class Sample:
    key: str
    boxes: np.ndarray
    features: np.ndarray
    classes: np.ndarray
    confidences: np.ndarray
    width: int = 96
    height: int = 64


def sample(key, seed=0, count=3, width=8):
    rng = np.random.default_rng(seed)
    boxes = np.array([[2 * n, 4, 2 * n + 20, 50] for n in range(count)], "<f4").reshape(count, 4)
    features = rng.uniform(0, 9, (count, width)).astype("f2").astype("<f4")
    return Sample(str(key), boxes, features, np.arange(count) % len(NAMES), rng.uniform(size=count).astype("<f4"))


def b64(values):
    return base64.b64encode(values.tobytes()).decode()


def bottom_up_line(row):
    return "\t".join(map(str, [row.key, row.width, row.height, len(row.boxes), b64(row.boxes), b64(row.features)]))


def lxmert_line(row, attributes=True):
    described = [row.classes[::-1] * attributes, row.confidences * attributes]
    labels = map(b64, [row.classes, row.confidences, *described])
    return "\t".join(
        map(str, [row.key, row.height, row.width, *labels, len(row.boxes), b64(row.boxes), b64(row.features)])
    )


def vinvl_line(row):
    objects = [
        {"rect": box.tolist(), "class": NAMES[number], "conf": float(confidence), "feature": b64(feature)}
        | {"attributes": ["old", "red"], "attr_scores": [0.2, 0.7]}
        for box, number, confidence, feature in zip(row.boxes, row.classes, row.confidences, row.features, strict=True)
    ]
    return f"{row.key}\t{json.dumps({'objects': objects, 'relations': None})}"


def write_lines(path, lines, end="\n"):
    path.write_bytes("".join(line + end for line in lines).encode())
    return path


def write_npz(folder, row, **extra):
    folder.mkdir(parents=True, exist_ok=True)
    info = {"objects_id": row.classes, "objects_conf": row.confidences}
    arrays = {"x": row.features, "bbox": row.boxes, "image_w": row.width, "image_h": row.height, "info": info}
    np.savez_compressed(folder / f"{row.key}.npz", **arrays | extra)
    return folder


def stored(directory):
    """Each photo's path, with its record and regions."""
    with Collection(directory) as collection:
        found = {photo.path: (photo, regions) for photo, regions in collection.scan()}
        assert len(found) == collection.counts().photos
        return found
