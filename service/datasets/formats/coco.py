"""COCO instances JSON: alone, naming the original files, or in a folder with upright copies of them."""

import json
from collections.abc import Iterator
from typing import Any

from service.datasets.export import Export, File, Labelled
from service.datasets.formats.parts import Spool, UniqueNames, stem, upright_jpeg


def instances(export: Export) -> Iterator[File]:
    with Spool() as images, Spool() as annotations:
        document = _Document(export.classes, images, annotations)
        for entry in export.labelled():
            document.add(entry, export.source_name(entry.photo))
        yield "instances.json", document.pieces()


def folder(export: Export) -> Iterator[File]:
    with Spool() as images, Spool() as annotations:
        document, names = _Document(export.classes, images, annotations), UniqueNames()
        yield "images/", ()
        for entry, jpeg in export.rendered(upright_jpeg):
            name = f"{names.claim(stem(entry.photo), entry.photo.id)}.jpg"
            document.add(entry, name)
            yield f"images/{name}", [jpeg]
        yield "instances.json", document.pieces()


class _Document:
    """Ids count from 1, since pycocotools takes 0 for no match. The text is ASCII, which it reads in any locale."""

    def __init__(self, classes: dict[str, int], images: Spool, annotations: Spool) -> None:
        self._classes, self._images, self._annotations = classes, images, annotations
        self._image_id = self._annotation_id = 0

    def add(self, entry: Labelled, file_name: str) -> None:
        self._image_id += 1
        photo = entry.photo
        size, source = {"width": photo.width, "height": photo.height}, {"root": photo.root, "path": photo.path}
        _append(self._images, {"id": self._image_id, "file_name": file_name, **size, **source})
        for match in entry.matches:
            self._annotation_id += 1
            x1, y1, x2, y2 = match.box
            width, height = round(x2 - x1, 2), round(y2 - y1, 2)
            annotation = {
                "id": self._annotation_id,
                "image_id": self._image_id,
                "category_id": self._classes[match.name] + 1,
                "bbox": [x1, y1, width, height],
                "area": round(width * height, 2),
                "iscrowd": 0,
                "segmentation": [],
                "score": round(match.probability or 0, 4),
                "patch_id": match.id,
            }
            _append(self._annotations, annotation)

    def pieces(self) -> Iterator[bytes]:
        categories = [{"id": number + 1, "name": name, "supercategory": ""} for name, number in self._classes.items()]
        head = {"info": {"description": "Boxes found by wordpatch."}, "licenses": [], "categories": categories}
        yield f'{json.dumps(head).removesuffix("}")},\n"images": ['.encode()
        yield from self._images.pieces()
        yield b'],\n"annotations": ['
        yield from self._annotations.pieces()
        yield b"]}\n"


def _append(items: Spool, item: dict[str, Any]) -> None:
    items.add(f"{',' if items.tell() else ''}\n{json.dumps(item)}")
