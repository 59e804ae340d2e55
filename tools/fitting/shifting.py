"""Makes photos that are unlike COCO's from its training photos, with their boxes: turned, murky, or in mosaics.

    python -m tools.fitting.shifting coco/images coco/instances.json FOLDER

The detector is as unsure of these as of photos from the air or under water, and people's boxes are known for them.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from random import Random
from typing import NamedTuple

from PIL import Image, ImageFilter

from probe.data.splits import split_of
from store.records import Box, coco_id

PHOTOS = 140
_MOSAIC_SIDE = 360  # Of each of its four photos.


class Labelled(NamedTuple):
    image: Image.Image
    boxes: list[tuple[int, Box]]


def turned(photo: Labelled, rng: Random) -> Labelled:
    for _ in range(rng.randint(1, 3)):
        width = photo.image.width
        boxes = [(kind, (y1, width - x2, y2, width - x1)) for kind, (x1, y1, x2, y2) in photo.boxes]
        photo = Labelled(photo.image.transpose(Image.Transpose.ROTATE_90), boxes)
    return photo


def murky(photo: Labelled, rng: Random) -> Labelled:
    """Blurred, and behind a haze of some colour."""
    haze = Image.new("RGB", photo.image.size, (rng.randrange(200), rng.randrange(200), rng.randrange(200)))
    blurred = photo.image.filter(ImageFilter.GaussianBlur(rng.uniform(0.5, 2.5)))
    return Labelled(Image.blend(blurred, haze, rng.uniform(0.3, 0.7)), photo.boxes)


def mosaic(photos: list[Labelled]) -> Labelled:
    canvas, boxes = Image.new("RGB", (2 * _MOSAIC_SIDE,) * 2), []
    for place, photo in enumerate(photos):
        left, top = _MOSAIC_SIDE * (place % 2), _MOSAIC_SIDE * (place // 2)
        across, down = (_MOSAIC_SIDE / side for side in photo.image.size)
        canvas.paste(photo.image.resize((_MOSAIC_SIDE,) * 2), (left, top))
        for kind, (x1, y1, x2, y2) in photo.boxes:
            boxes.append((kind, (left + x1 * across, top + y1 * down, left + x2 * across, top + y2 * down)))
    return Labelled(canvas, boxes)


def write_shifted(images: Path, instances: Path, folder: Path) -> None:
    coco, rng = json.loads(instances.read_bytes()), Random(0)
    names = {each["id"]: each["file_name"] for each in coco["images"]}
    boxes: dict[str, list[tuple[int, Box]]] = defaultdict(list)
    showing: dict[int, set[str]] = defaultdict(set)
    for note in coco["annotations"]:
        name, (x, y, width, height) = names[note["image_id"]], note["bbox"]
        if split_of(f"coco:{coco_id(name)}") == "train":
            boxes[name].append((note["category_id"], (x, y, x + width, y + height)))
            showing[note["category_id"]].add(name)
    groups = [sorted(each) for _, each in sorted(showing.items()) if len(each) >= 4]
    (folder / "images").mkdir(parents=True, exist_ok=True)
    written: dict[str, list] = {"images": [], "annotations": [], "categories": coco["categories"]}
    for number in range(PHOTOS):
        chosen = rng.sample(groups[number % len(groups)], rng.choice([1, 4]))
        parts = [Labelled(Image.open(images / name).convert("RGB"), boxes[name]) for name in chosen]
        shift = rng.choice([turned, turned, murky])
        parts = [shift(part, rng) for part in parts]
        image, labels = mosaic(parts) if len(parts) > 1 else parts[0]
        name = f"shifted-{number:03}.jpg"
        image.save(folder / "images" / name, quality=90)
        written["images"].append({"id": number, "file_name": name, "width": image.width, "height": image.height})
        for kind, (x1, y1, x2, y2) in labels:
            note = {"image_id": number, "category_id": kind, "bbox": [x1, y1, x2 - x1, y2 - y1]}
            written["annotations"].append({"id": len(written["annotations"]), **note})
    (folder / "instances.json").write_text(json.dumps(written))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for argument in ("images", "instances", "folder"):
        parser.add_argument(argument, type=Path)
    given = parser.parse_args()
    write_shifted(given.images, given.instances, given.folder)
