"""A YOLO data set as Ultralytics and CVAT read it: images/ and labels/ with a folder for each side, and data.yaml."""

from collections.abc import Iterator

import numpy as np
import yaml

from service.datasets.export import Export, File, Labelled
from service.datasets.formats.parts import Spool, UniqueNames, stem
from service.datasets.formats.table import Listing
from service.datasets.splitting import validation_photos
from store.polygons import as_points, joined


def folder(export: Export) -> Iterator[File]:
    with Spool() as train, Spool() as validation, Listing() as listing:
        names, held_out = UniqueNames(), validation_photos(export)
        yield from (("images/", ()), ("labels/", ()))
        for entry, jpeg in export.copies():
            side, listed = ("val", validation) if entry.photo.id in held_out else ("train", train)
            name = f"{side}/{names.claim(stem(entry.photo), entry.photo.id)}"
            yield f"images/{name}.jpg", [jpeg]
            yield f"labels/{name}.txt", _labels(entry, export.classes)
            listed.add(f"./images/{name}.jpg\n")
            for match in entry.matches:
                listing.record(entry, match, f"images/{name}.jpg")
        lists = {"train": "train.txt", "val": "val.txt"}
        if export.photos and not (train.tell() and validation.tell()):  # Trainers refuse an empty list.
            lists = dict.fromkeys(lists, "train.txt" if train.tell() else "val.txt")
            export.remarks.append("Too few distinct photos to hold out: data.yaml validates on the training photos.")
        yield from (("train.txt", train.pieces()), ("val.txt", validation.pieces()), listing.file())
        settings = lists | {"names": list(export.classes)}  # CVAT takes any other key, such as nc, for a subset.
        yield "data.yaml", [yaml.safe_dump(settings, allow_unicode=True, sort_keys=False).encode()]


def _labels(entry: Labelled, classes: dict[str, int]) -> Iterator[bytes]:
    """The class, and then the box's centre and size or else one polygon, as shares of the photo's sides."""
    across, down = entry.photo.width, entry.photo.height
    for match in entry.matches:
        x1, y1, x2, y2 = match.box
        box = [((x1 + x2) / 2, (y1 + y2) / 2), (x2 - x1, y2 - y1)]
        shares = np.divide(joined(as_points(match.outline)) if match.outline else box, (across, down)).clip(0, 1).flat
        yield f"{classes[match.name]} {' '.join(f'{share:.6f}' for share in shares)}\n".encode()
