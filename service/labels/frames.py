"""From a label file's pixels to those of the upright photo.

For a photo that its EXIF tag turns, the file may give the stored size. Label Studio's boxes are upright all the same,
while other tools drew on the stored pixels.
"""

from collections.abc import Callable, Mapping
from typing import Literal

from indexer.pictures.orientation import Header
from indexer.sources.originals import header_of
from service.labels.coco import Drawn, Entry, LabelFile
from service.labels.matching import Meant
from store import Collection, StoredPhoto
from store.records import Box

Frame = Literal["upright", "stored"]
Placing = Callable[[Drawn, Box], Box]
_SHAPE_TOLERANCE = 0.02
_OVERHANG = 1.02  # Boxes may reach a little past the edge.


class Frames:
    def __init__(self, collection: Collection, labels: LabelFile, meant: Mapping[Entry, Meant]) -> None:
        self._collection, self._from_label_studio = collection, labels.from_label_studio
        swapped = [(entry, each.photo) for entry, each in meant.items() if each.photo and is_swapped(entry, each.photo)]
        shown = {_frame_shown(entry) for entry, photo in swapped if self._is_turned(photo)} - {None}
        self._usual: Frame | None = "upright" if labels.from_label_studio else shown.pop() if len(shown) == 1 else None

    def placing(self, entry: Entry, photo: StoredPhoto, may_stretch: bool) -> Placing | None:
        """None if the file's size is not this photo's in any known way."""
        size = entry.width, entry.height
        if not (all(size) and photo.width and photo.height):
            return lambda _, box: box
        if entry.as_stored and (header := header_of(self._collection, photo)):
            return _from_stored(header, size, photo)
        if _same_shape(size, photo):
            header = header_of(self._collection, photo) if self._usual == "stored" else None
            if header and (not header.swaps_sides or photo.width == photo.height):
                return _from_stored(header, size, photo)
        elif is_swapped(entry, photo):
            return self._swapped(entry, photo)
        elif not may_stretch:
            return None
        return lambda _, box: _scaled(box, size, photo)

    def _swapped(self, entry: Entry, photo: StoredPhoto) -> Placing | None:
        size, header, shown = (entry.width, entry.height), header_of(self._collection, photo), _frame_shown(entry)
        if header and not header.swaps_sides:
            frame: Frame | None = shown if shown == "upright" else None
        else:
            frame = "upright" if self._from_label_studio or not entry.drawn else shown or self._usual
        if frame == "upright":
            # Label Studio scales a polygon's percentages by the stored size, and a rectangle's by the upright one.
            stretched = self._from_label_studio
            return lambda drawn, box: _scaled(box, size if stretched and drawn.outlined else size[::-1], photo)
        return _from_stored(header, size, photo) if frame and header else None

    def _is_turned(self, photo: StoredPhoto) -> bool:
        header = header_of(self._collection, photo)
        return header is not None and header.swaps_sides


def is_swapped(entry: Entry, photo: StoredPhoto) -> bool:
    size = entry.width, entry.height
    known = all(size) and bool(photo.width and photo.height)
    return known and not _same_shape(size, photo) and _same_shape(size[::-1], photo)


def _frame_shown(entry: Entry) -> Frame | None:
    """The frame that holds all its boxes, if only one does."""
    boxes = [each.box for each in entry.drawn if each.box]

    def fits(width: float, height: float) -> bool:
        return all(x2 <= _OVERHANG * width and y2 <= _OVERHANG * height for _, _, x2, y2 in boxes)

    upright, stored = fits(entry.height, entry.width), fits(entry.width, entry.height)
    return None if upright == stored else "upright" if upright else "stored"


def _same_shape(size: tuple[float, float], photo: StoredPhoto) -> bool:
    slack = _SHAPE_TOLERANCE + 1 / min(*size, photo.width, photo.height)
    return abs(size[0] * photo.height / (size[1] * photo.width) - 1) <= slack


def _from_stored(header: Header, size: tuple[float, float], photo: StoredPhoto) -> Placing:
    return lambda _, box: _scaled(header.upright_box(box, *size), size[::-1] if header.swaps_sides else size, photo)


def _scaled(box: Box, size: tuple[float, float], photo: StoredPhoto) -> Box:
    across, down = photo.width / size[0], photo.height / size[1]
    return box[0] * across, box[1] * down, box[2] * across, box[3] * down
