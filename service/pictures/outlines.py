"""Boxes drawn on their photos, to judge where a box lies as well as what it holds."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw

from indexer.pictures import Picture
from indexer.pictures.previews import OVERVIEW_SIDE
from service.pictures.lettering import write
from service.pictures.masks import Outline, tint
from service.pictures.sheet import CELL, scaled_to
from store.records import Box

if TYPE_CHECKING:
    from service.schemas import PatchRecord

COLOURS = ("#ffd400", "#00e5ff", "#ff6ec7", "#7cfc00", "#ff9f40", "#c9a7ff")
_MARGIN = 0.25
_SIDE, _LETTERS = 1000, 16


def in_context(
    record: "PatchRecord", box: Box | None = None, outline: Outline | None = None, beside: Box | None = None
) -> Image.Image:
    """A tile of the record's box, or of another in its photo, outlined amid its surroundings.

    The thing's `outline`, and a box to show `beside` it, get a second colour.
    """
    image, box = record.photo(OVERVIEW_SIDE if record.width else None), box or record.box
    boxes = [box, beside] if beside else [box]
    (x1, y1), (x2, y2) = np.min(boxes, axis=0)[:2].tolist(), np.max(boxes, axis=0)[2:].tolist()
    picture = Picture(image, record.width or image.width, record.height or image.height)
    margin = _MARGIN * max(x2 - x1, y2 - y1, 32)
    left, top = max(x1 - margin, 0), max(y1 - margin, 0)
    right, bottom = max(min(x2 + margin, picture.width), left + 1), max(min(y2 + margin, picture.height), top + 1)
    tile = scaled_to(picture.crop((left, top, right, bottom)), CELL)
    if outline:
        tint(tile, (left, top, right, bottom), outline, COLOURS[1])
    across, down = tile.width / (right - left), tile.height / (bottom - top)
    for (x1, y1, x2, y2), colour in zip(boxes, COLOURS, strict=False):
        _outline(tile, ((x1 - left) * across, (y1 - top) * down, (x2 - left) * across, (y2 - top) * down), colour)
    return tile


def with_boxes(picture: Picture, boxes: Sequence[tuple[Box, str]]) -> Image.Image:
    """The whole photo with each box and its legend."""
    image = scaled_to(picture.image, _SIDE)
    scale, draw = image.width / picture.width, ImageDraw.Draw(image)
    scaled = [((x1 * scale, y1 * scale, x2 * scale, y2 * scale), legend) for (x1, y1, x2, y2), legend in boxes]
    for number, (box, _) in enumerate(scaled):
        _outline(image, box, COLOURS[number % len(COLOURS)])
    taken: list[tuple[float, float]] = []
    for number, ((x, y, _, _), legend) in enumerate(scaled):
        width, height = 0.66 * _LETTERS * len(legend) + 6, _LETTERS + 6
        x, y = max(min(x, image.width - width), 0), max(y - height, 0)
        while any(abs(x - other_x) < width and abs(y - other_y) < height for other_x, other_y in taken):
            y += height
        taken.append((x, y))
        draw.rectangle((x, y, x + width, y + height), COLOURS[number % len(COLOURS)])
        write(draw, legend, x + 3, y + 1, _LETTERS, image.width, "black")
    return image


def _outline(image: Image.Image, box: Box, colour: str) -> None:
    """A black edge keeps it visible on any background."""
    x1, y1 = max(box[0], 0), max(box[1], 0)
    x2, y2 = max(min(box[2], image.width - 1), x1), max(min(box[3], image.height - 1), y1)
    draw = ImageDraw.Draw(image)
    draw.rectangle((x1, y1, x2, y2), outline="black", width=3)
    draw.rectangle((x1, y1, x2, y2), outline=colour, width=2)
