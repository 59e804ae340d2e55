"""How well `wordpatch audit` finds faults that were put into true labels, on photos that no probe was fitted on.

python -m benchmarks.audit COLLECTION instances.json
"""

import argparse
import json
import random
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import wordpatch
from benchmarks.reporting import hardware, spread, table
from probe.data.splits import split_of
from service.labels import read_instances
from store.boxes import overlaps

SHARE = 0.05
FAULTS = ("removed", "relabelled at random", "relabelled as the next class")
Labels = dict[str, Any]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collection", type=Path)
    parser.add_argument("instances", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--training", action="store_true", help="Use the training photos, to choose settings.")
    options = parser.parse_args()
    with wordpatch.Engine(options.collection) as engine, tempfile.TemporaryDirectory() as folder:
        labels, rows = _labels_of_split(engine, options.instances, options.training), []

        def audit(edited: Labels) -> wordpatch.Audit:
            Path(folder, "labels.json").write_text(json.dumps(edited))
            return wordpatch.audit(engine, Path(folder, "labels.json"))

        untouched = audit(labels)
        for fault in FAULTS:
            runs = []
            for seed in range(options.seeds):
                edited, victims = corrupt(labels, fault, random.Random(seed))
                runs.append(measure(judge(audit(edited), fault, victims), len(victims)))
            rows.append([fault, len(victims), *(spread(column, 0) for column in zip(*runs, strict=True))])
    print(f"{hardware()}\nUntouched: {untouched.summary()}")
    print(f"{untouched.checked_boxes:,} of {untouched.boxes:,} boxes have a region that fits them.\n")
    table(("boxes", "faults", "listed", "P@20", "P@100", "precision", "recall"), rows)


def _labels_of_split(engine: wordpatch.Engine, path: Path, training: bool) -> Labels:
    photos = [photo for photo in engine.collection.photos() if (split_of(photo.identity) == "train") == training]
    kept = {entry.image_id for entry in read_instances(path, engine.collection).among(photos).photos}
    labels = json.loads(path.read_bytes())
    images = [image for image in labels["images"] if image["id"] in kept]
    return labels | {"images": images, "annotations": [a for a in labels["annotations"] if a["image_id"] in kept]}


def corrupt(labels: Labels, fault: str, rng: random.Random) -> tuple[Labels, dict[int, Labels]]:
    """The labels with that fault in 5% of the boxes, whatever their size, and those boxes as they were."""
    objects = [each for each in labels["annotations"] if not each.get("iscrowd")]
    classes = {category["id"]: category for category in labels["categories"]}
    ids = list(classes)
    # COCO lists like things together, so the next class is often a hard case: a cat becomes a dog.
    groups = {
        own: [ids[(at + 1) % len(ids)]] if fault == FAULTS[2] else ids[:at] + ids[at + 1 :]
        for at, own in enumerate(ids)
    }
    chosen = rng.sample(objects, round(SHARE * len(objects)))
    victims = {each["id"]: each | {"name": classes[each["category_id"]]["name"]} for each in chosen}
    annotations = [each for each in labels["annotations"] if each["id"] not in victims]
    if fault != "removed":
        annotations += [each | {"category_id": rng.choice(groups[each["category_id"]])} for each in chosen]
    return labels | {"annotations": annotations}, victims


def judge(audit: wordpatch.Audit, fault: str, victims: dict[int, Labels]) -> list[bool]:
    """For each finding in order, whether it is one of the faults. A missing object must have its class right too."""
    if fault != "removed":
        return [finding.annotation_id in victims for finding in audit.wrong_class]
    verdicts, unfound = [], dict(victims)
    for finding in audit.missing:
        near = (
            each for each in unfound.values() if (each["image_id"], each["name"]) == (finding.image_id, finding.name)
        )
        found = next((each for each in near if overlaps(finding.box, _corners(each["bbox"])).item() >= 0.5), None)
        verdicts.append(found is not None and bool(unfound.pop(found["id"])))
    return verdicts


def measure(verdicts: Sequence[bool], faults: int) -> list[float]:
    found = np.array(verdicts)
    shares = (found[:20].sum() / 20, found[:100].sum() / 100, found.sum() / max(len(found), 1), found.sum() / faults)
    return [len(found), *(100 * share for share in shares)]


def _corners(bbox: Sequence[float]) -> list[float]:
    return [bbox[0], bbox[1], bbox[0] + bbox[2], bbox[1] + bbox[3]]


if __name__ == "__main__":
    main()
