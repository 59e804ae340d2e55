"""COCO instances JSON: alone, naming the original files, or in a folder with upright copies of them."""

import json
import math
from collections.abc import Iterator, Sequence
from typing import Any

from indexer.captions.names import is_raw
from indexer.pictures.orientation import Header
from indexer.sources.originals import find_original, header_of
from service.datasets.export import COPIED_PIXELS, Export, File, Labelled
from service.datasets.formats.parts import Spool, UniqueNames, stem
from store import StoredPhoto
from store.polygons import area, as_points
from store.reader import UPLOADS
from store.wording import counted

_READ_BY_ALL = ("JPEG", "MPO", "PNG", "BMP", "WEBP", "PPM", "TIFF")  # By Pillow without plug-ins, and by OpenCV.


def instances(export: Export) -> Iterator[File]:
    """Names a copy of each photo that loaders would miss or misread. The copies come first.

    Where there is no place for copies, sizes and boxes are those of the pixels as the original stores them.
    """
    folder, names, copied, turned = export.copies_folder, UniqueNames(), 0, 0
    roots = {photo.root for photo in export.stored_photos()} - ({UPLOADS} if folder else set())
    with Spool() as images, Spool() as annotations:
        document = _Document(export.classes, images, annotations)
        for entry in export.entries():
            photo, header = entry.photo, _plain_header(export, entry.photo)
            if folder and not _serves(header, photo) and find_original(export.collection, photo):
                if copy := export.copy(entry):
                    name, copied = f"{names.claim(stem(photo), photo.id)}.jpg", copied + 1
                    document.add(copy[0], str(folder / name))
                    yield f"copies/{name}", [copy[1]]
                continue
            path, fields = photo.path if photo.root == UPLOADS else photo.file or photo.path, {}
            if header:
                entry = entry.scaled(*header.upright_size).at_size(*header.size, header.stored_box)
                if header.orientation != 1:
                    fields, turned = {"exif_orientation": header.orientation}, turned + 1
            document.add(export.counted(entry), f"{photo.root}/{path}" if len(roots) > 1 else path, **fields)
        if copied:
            export.remarks.append(
                f"Loaders would miss or misread {counted(copied, 'photo')}, so the file names copies in {folder}."
            )
        if turned:
            export.remarks.append(f"For {counted(turned, 'photo')}, the boxes fit the pixels before EXIF turns them.")
        yield "instances.json", document.pieces(export.notes())


def _plain_header(export: Export, photo: StoredPhoto) -> Header | None:
    """Of an original that loaders decode. Imported boxes may refer to another size, but not to another shape."""
    header = header_of(export.collection, photo)
    if header is None or header.format not in _READ_BY_ALL or is_raw(photo.path) or not photo.width * photo.height:
        return None
    width, height = header.upright_size
    return header if math.isclose(width * photo.height, height * photo.width, rel_tol=0.05) else None


def _serves(header: Header | None, photo: StoredPhoto) -> bool:
    """Whether all loaders open the original alike. Uploads lie under other names."""
    if header is None or photo.root == UPLOADS:
        return False
    return header.orientation == 1 and math.prod(header.size) <= 2 * COPIED_PIXELS


def folder(export: Export) -> Iterator[File]:
    """CVAT reads the file in annotations/, whose names start from images/default/. The other's start from images/."""
    with Spool() as images, Spool() as annotations:
        document, names = _Document(export.classes, images, annotations), UniqueNames()
        yield "images/default/", ()
        for entry, jpeg in export.copies():
            name = f"{names.claim(stem(entry.photo), entry.photo.id)}.jpg"
            document.add(entry, name)
            yield f"images/default/{name}", [jpeg]
        yield "annotations/instances_default.json", document.pieces(export.notes())
        yield "instances.json", document.pieces(export.notes(), "default/")


class _Document:
    """Ids count from 1, since pycocotools takes 0 for no match. The text is ASCII, which it reads in any locale."""

    def __init__(self, classes: dict[str, int], images: Spool, annotations: Spool) -> None:
        self._classes, self._images, self._annotations = classes, images, annotations
        self._image_id = self._annotation_id = 0

    def add(self, entry: Labelled, file_name: str, **fields: Any) -> None:
        self._image_id += 1
        photo = entry.photo
        size, source = {"width": photo.width, "height": photo.height}, {"root": photo.root, "path": photo.path}
        fields |= {"time": photo.time} if photo.frame else {}
        _append(self._images, {"id": self._image_id, "file_name": file_name, **size, **source, **fields})
        for match in entry.matches:
            self._annotation_id += 1
            x1, y1, x2, y2 = match.box
            width, height = round(x2 - x1, 2), round(y2 - y1, 2)
            covered = sum(map(area, as_points(match.outline))) if match.outline else width * height
            annotation = {
                "id": self._annotation_id,
                "image_id": self._image_id,
                "category_id": self._classes[match.name] + 1,
                "bbox": [round(x1, 2), round(y1, 2), width, height],
                "area": round(covered, 2),
                "iscrowd": 0,
                "segmentation": match.outline or [],
                "score": round(match.probability or 0, 4),
                "patch_id": None if match.drawn else match.id,
            }
            _append(self._annotations, annotation)

    def pieces(self, notes: Sequence[str], folder: str = "") -> Iterator[bytes]:
        """`folder` goes before each file's name."""
        info = {"description": " ".join(["Boxes found by wordpatch.", *notes])}
        categories = [{"id": number + 1, "name": name, "supercategory": ""} for name, number in self._classes.items()]
        head = {"info": info, "licenses": [], "categories": categories}
        yield f'{json.dumps(head).removesuffix("}")},\n"images": ['.encode()
        self._images.seek(0)
        yield from (line.replace(b'"file_name": "', f'"file_name": "{folder}'.encode(), 1) for line in self._images)
        yield b'],\n"annotations": ['
        yield from self._annotations.pieces()
        yield b"]}\n"


def _append(items: Spool, item: dict[str, Any]) -> None:
    items.add(f"{',' if items.tell() else ''}\n{json.dumps(item)}")
