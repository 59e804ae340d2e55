"""A file's pixels as they are stored, which its EXIF tag may turn or mirror before a viewer shows them."""

from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

from PIL import Image

from indexer.pictures.formats import FORMATS
from indexer.pictures.metadata import exif_tags, orientation
from store.records import Box

# For each orientation: whether the stored pixels are mirrored across, and down, before the axes are swapped.
_MIRRORED = {2: (True, False), 3: (True, True), 4: (False, True), 6: (False, True), 7: (True, True), 8: (True, False)}


@dataclass(frozen=True)
class Header:
    """What a program that ignores the tag opens. `format` is Pillow's name."""

    format: str
    size: tuple[int, int]
    orientation: int

    @property
    def swaps_sides(self) -> bool:
        return self.orientation > 4

    @property
    def upright_size(self) -> tuple[int, int]:
        return self.size[::-1] if self.swaps_sides else self.size

    def upright_box(self, box: Box, width: float, height: float) -> Box:
        """From a box in the stored pixels, of that width and height."""
        return self._swapped(self._mirrored(box, width, height))

    def stored_box(self, box: Box) -> Box:
        return self._mirrored(self._swapped(box), *self.size)

    def _mirrored(self, box: Box, width: float, height: float) -> Box:
        (x1, y1, x2, y2), (across, down) = box, _MIRRORED.get(self.orientation, (False, False))
        x1, x2 = (width - x2, width - x1) if across else (x1, x2)
        y1, y2 = (height - y2, height - y1) if down else (y1, y2)
        return x1, y1, x2, y2

    def _swapped(self, box: Box) -> Box:
        return (box[1], box[0], box[3], box[2]) if self.swaps_sides else box


def read_header(stream: BinaryIO) -> Header | None:
    """None if Pillow cannot open the stored pixels. It turns a TIFF by itself."""
    with suppress(Exception):  # Decoders raise every kind.
        image = Image.open(stream, formats=list(FORMATS))
        turn = orientation(exif_tags(image))
        return None if image.format == "TIFF" and turn != 1 else Header(image.format or "", image.size, turn)
    return None
