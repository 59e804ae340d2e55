"""A YOLO data set: images/, labels/, the lists train.txt and val.txt, and data.yaml."""

from collections.abc import Iterator

import yaml

from probe.data.splits import split_of
from service.datasets.export import Export, File, Labelled
from service.datasets.formats.parts import Spool, UniqueNames, stem, upright_jpeg
from service.datasets.formats.table import Listing


def folder(export: Export) -> Iterator[File]:
    """The split follows a hash of the photo, so a photo stays on its side as the set grows."""
    with Spool() as train, Spool() as validation, Listing() as listing:
        names = UniqueNames()
        yield from (("images/", ()), ("labels/", ()))
        for entry, jpeg in export.rendered(upright_jpeg):
            name = names.claim(stem(entry.photo), entry.photo.id)
            yield f"images/{name}.jpg", [jpeg]
            yield f"labels/{name}.txt", _labels(entry, export.classes)
            (validation if split_of(entry.photo.identity) == "validation" else train).add(f"./images/{name}.jpg\n")
            for match in entry.matches:
                listing.record(entry, match, f"images/{name}.jpg")
        lists = {"train": "train.txt", "val": "val.txt"}
        if export.photos and not (train.tell() and validation.tell()):  # Trainers refuse an empty list.
            lists = dict.fromkeys(lists, "train.txt" if train.tell() else "val.txt")
            export.remarks.append("Too few photos to hold any out: data.yaml validates on the training photos.")
        yield from (("train.txt", train.pieces()), ("val.txt", validation.pieces()), listing.file())
        classes = {"nc": len(export.classes), "names": list(export.classes)}
        yield "data.yaml", [yaml.safe_dump(lists | classes, allow_unicode=True, sort_keys=False).encode()]


def _labels(entry: Labelled, classes: dict[str, int]) -> Iterator[bytes]:
    """Class, centre and size, as shares of the photo's sides."""
    across, down = entry.photo.width, entry.photo.height
    for match in entry.matches:
        x1, y1, x2, y2 = match.box
        shares = ((x1 + x2) / 2 / across, (y1 + y2) / 2 / down, (x2 - x1) / across, (y2 - y1) / down)
        yield f"{classes[match.name]} {' '.join(f'{share:.6f}' for share in shares)}\n".encode()
