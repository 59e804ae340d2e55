"""Which parts of a photo get a pass of the models: all of it, then strips if it is long, then tiles if it is crowded.

A view is x1, y1, x2, y2 in the photo's pixels.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from PIL import Image

from indexer.pictures import Picture
from indexer.pictures.picture import pixel_bounds
from store import Regions
from store.boxes import areas
from store.records import Box

LONGEST_SHAPE = 2.0  # The models squash their input to a square, and recognise little that is squashed more.
_STRIP_SHAPE = 1.8  # Strips start a short side apart, so a thing that is nearly square is whole in one of them.
_MOST_STRIPS = 24
_TILE_OVERLAP = 0.2
_SHORTEST_SIDE = 160  # In pixels. A smaller tile shows nothing new.
_MOST_PASSES = 40
_PADDING = (128, 128, 128)
_LEADING = 64  # A view is judged by its most confident regions.
# A small thing's side against the view's: in the whole photo, and in a closer view. OWL-ViT's cells have 0.04.
_SMALL, _STILL_SMALL = 0.06, 0.035
# How many small things make a crowd. It takes fewer where the detector is sure of nothing, as it is from the air.
_CROWD, _SURE, _LEAST_SURE = 10.5, 0.36, 0.05


class Pass(NamedTuple):
    """What the models found in a view. The boxes are in the photo's pixels."""

    view: Box
    regions: Regions


def whole_view(width: int, height: int) -> Box:
    """That of a long photo reaches past its edges, so that it is padded and not squashed."""
    if max(width, height) <= LONGEST_SHAPE * min(width, height):
        return 0, 0, width, height
    across, down = (max(round(max(width, height) / LONGEST_SHAPE) - side, 0) for side in (width, height))
    return -(across // 2), -(down // 2), width + across - across // 2, height + down - down // 2


def closer_views(width: int, height: int, rounds: Sequence[Sequence[Pass]], detail: str) -> list[Box]:
    """The views of the next round, after those `rounds`, of which the first is the whole photo. None at the end."""
    if detail == "low":
        return []
    last, long = rounds[-1], whole_view(width, height) != (0, 0, width, height)
    if long and len(rounds) == 1:
        return _strips(width, height)
    always = detail == "high" and len(rounds) == 1 + long
    crowded = [each.view for each in last if always or _is_crowded(each, _STILL_SMALL if rounds[1:] else _SMALL)]
    side = min(_side(last[0].view) / 2, width, height)
    if not crowded or (side < _SHORTEST_SIDE and not always):
        return []
    tiles = [tile for tile in _tiles(width, height, side) if any(_holds_centre(view, tile) for view in crowded)]
    return tiles if sum(map(len, rounds)) + len(tiles) <= _MOST_PASSES else []


def _is_crowded(found: Pass, small: float) -> bool:
    """Whether the view is full of small things. Each counts by its confidence against the view's highest."""
    leading = np.argsort(-found.regions.confidences, kind="stable")[:_LEADING]
    boxes, confidences = found.regions.boxes[leading], found.regions.confidences[leading]
    highest = confidences.max(initial=_LEAST_SURE)
    things = confidences[areas(boxes) < (small * _side(found.view)) ** 2].sum() / highest
    return bool(things >= _CROWD * min(highest / _SURE, 1))


def picture_of(picture: Picture, view: Box, enough: int) -> Picture:
    """A view as a picture of its own, whose sides need be no longer than `enough`."""
    x1, y1, x2, y2 = view
    width, height = round(x2 - x1), round(y2 - y1)
    if view == (0, 0, picture.width, picture.height):
        return picture.reduced(enough)
    if width <= picture.width and height <= picture.height:
        cut = picture.image.crop(pixel_bounds(view, (picture.width, picture.height), picture.image.size))
        return Picture(cut, width, height).reduced(enough)
    image = picture.crop((0, 0, picture.width, picture.height), round(LONGEST_SHAPE * enough))
    scale = max(image.size) / max(width, height)
    canvas = Image.new("RGB", (max(round(width * scale), 1), max(round(height * scale), 1)), _PADDING)
    canvas.paste(image, (round(-x1 * scale), round(-y1 * scale)))
    return replace(picture, image=canvas, width=width, height=height)


def _strips(width: int, height: int) -> list[Box]:
    short, long = sorted((width, height))
    count = min(math.ceil(long / short - _STRIP_SHAPE) + 1, _MOST_STRIPS)
    spans = _spans(long, count, 1 - 1 / _STRIP_SHAPE)
    return [(start, 0, stop, height) if width > height else (0, start, width, stop) for start, stop in spans]


def _tiles(width: int, height: int, side: float) -> list[Box]:
    """About that side apart."""
    columns, rows = (_spans(length, max(round(length / side), 1), _TILE_OVERLAP) for length in (width, height))
    return [(x1, y1, x2, y2) for (y1, y2), (x1, x2) in product(rows, columns)]


def _spans(length: int, count: int, overlap: float) -> list[tuple[int, int]]:
    """That many of one size, which cover the length. Each shares `overlap` of itself with the next."""
    size = math.ceil(length / (count - (count - 1) * overlap))
    return [(start, start + size) for start in np.linspace(0, length - size, count).round().astype(int).tolist()]


def _side(view: Box) -> float:
    return math.sqrt((view[2] - view[0]) * (view[3] - view[1]))


def _holds_centre(view: Box, tile: Box) -> bool:
    return view[0] <= (tile[0] + tile[2]) / 2 <= view[2] and view[1] <= (tile[1] + tile[3]) / 2 <= view[3]
