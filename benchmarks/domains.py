"""Quality on photos that are unlike COCO's, beside stock OWL-ViT.

    python -m benchmarks.domains SETS COLLECTIONS [--stock]

SETS has the folders aquarium, hardhat and aerial-cars, each with `images` and `instances.json`. COLLECTIONS has a
collection of each name, or else gets one. Every second photo is scored, since settings were chosen on the others.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torchvision.ops import box_convert, nms
from transformers import OwlViTForObjectDetection, OwlViTProcessor

from benchmarks.reporting import table
from indexer.detectors.owlvit import DEFAULT_WEIGHTS
from service.search.queries import SearchQuery
from store import Collection
from store.boxes import SAME_OBJECT, overlaps
from store.machine.hub import model_folder
from store.records import Box
from wordpatch import Engine, index

_ANIMALS = ("fish", "jellyfish", "penguin", "puffin", "shark", "starfish", "stingray")
QUERIES = {
    "aquarium": {name: f"a [{name}]" for name in _ANIMALS},
    "hardhat": {"helmet": "a [helmet]", "head": "a [head] without a helmet"},
    "aerial-cars": {"car": "a [car]", "bus": "a [bus]"},
}
LEAST, LIKELY, _STOCK_CUT = 1e-4, 0.5, 0.1

Found = dict[str, list[tuple[float, str, Box]]]
"""For each class, its hits' probabilities, photos and boxes."""


def served(directory: Path, queries: dict[str, str]) -> Found:
    found: Found = {}
    with Engine(directory) as engine:
        for name, caption in queries.items():
            query = SearchQuery(caption=caption, min_probability=LEAST)
            hits = engine.searcher().matches(query, engine.locate(query))
            found[name] = [(hit.probability or 0, hit.image, hit.box) for hit in hits]
    return found


@torch.inference_mode()
def stock(files: Sequence[Path], names: Sequence[str]) -> Found:
    """All 576 boxes, with the class names as prompts."""
    folder, found = model_folder(DEFAULT_WEIGHTS), defaultdict(list)
    processor, model = OwlViTProcessor.from_pretrained(folder), OwlViTForObjectDetection.from_pretrained(folder)
    for file in files:
        image = Image.open(file).convert("RGB")
        output = model(
            **processor(text=[[f"a photo of a {name}" for name in names]], images=image, return_tensors="pt")
        )
        boxes = box_convert(output.pred_boxes[0], "cxcywh", "xyxy") * torch.tensor(image.size * 2)
        for name, chances in zip(names, output.logits[0].sigmoid().T, strict=True):
            rows = [row for row in nms(boxes, chances, SAME_OBJECT).tolist() if chances[row] >= LEAST]
            found[name] += [(chances[row].item(), file.name, boxes[row].tolist()) for row in rows]
    return found


def true_boxes(instances: Path) -> dict[str, dict[str, list[Box]]]:
    """By class, and then by the photo's name."""
    coco, boxes = json.loads(instances.read_bytes()), defaultdict(lambda: defaultdict(list))
    photos = {each["id"]: Path(each["file_name"]).name for each in coco["images"]}
    names = {each["id"]: each["name"] for each in coco["categories"]}
    for note in coco["annotations"]:
        x, y, width, height = note["bbox"]
        boxes[names[note["category_id"]]][photos[note["image_id"]]].append((x, y, x + width, y + height))
    return boxes


def figures(found: Found, instances: Path, scored: set[str], cut: float) -> np.ndarray:
    """AP50, the share of boxes reached, and F1 at the cut, as means over the classes."""
    truth, rows = true_boxes(instances), []
    for name, every in found.items():
        free = {photo: truth[name][photo] for photo in scored}
        total, hits = sum(map(len, free.values())), sorted((hit for hit in every if hit[1] in scored), reverse=True)
        right = np.array([_takes(box, free[photo]) for _, photo, box in hits], bool)
        precisions = np.maximum.accumulate((right.cumsum() / np.arange(1, len(right) + 1))[::-1])[::-1]
        likely = sum(hit[0] >= cut for hit in hits)
        rows.append((precisions[right].sum() / total, right.sum() / total, 2 * right[:likely].sum() / (likely + total)))
    means: np.ndarray = 100 * np.mean(rows, axis=0)
    return means


def _takes(box: Box, free: list[Box]) -> bool:
    fits = overlaps(box, free)[0]
    if taken := bool(fits.max(initial=0) >= SAME_OBJECT):
        del free[fits.argmax()]
    return taken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", type=Path)
    parser.add_argument("collections", type=Path)
    parser.add_argument("--stock", action="store_true", help="Also run stock OWL-ViT.")
    given, rows = parser.parse_args(), defaultdict(list)
    for name, queries in QUERIES.items():
        images, instances = given.sets / name / "images", given.sets / name / "instances.json"
        files = sorted(images.iterdir(), key=lambda file: file.stem)[1::2]
        scored, directory = {file.name for file in files}, given.collections / name
        if not Collection.exists(directory):
            index(directory, images)
        if given.stock:
            rows["Stock OWL-ViT"].append(figures(stock(files, list(queries)), instances, scored, _STOCK_CUT))
        rows["wordpatch"].append(figures(served(directory, queries), instances, scored, LIKELY))
    cells = {name: [*each, np.mean(each, axis=0)] for name, each in rows.items()}
    table(
        ("AP50 / reached / F1", *QUERIES, "Mean"),
        [[name, *(" / ".join(f"{figure:.1f}" for figure in cell) for cell in row)] for name, row in cells.items()],
    )


if __name__ == "__main__":
    main()
