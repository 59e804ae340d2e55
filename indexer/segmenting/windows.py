"""Which parts of a photo the segmenter looks at. Most photos need one window: all of the photo.

A mask has 256 cells a side whatever the window's size, so a small box in a large photo needs a smaller window.
"""

import math
from collections.abc import Sequence

from store.records import Box

_BOXES_ACROSS = 32  # A window is at most this many times as long as its boxes, which then span 8 cells.
_LONGEST_SHAPE = 2  # A window is squashed to a square, so none is longer than this many times its width.
_MARGIN = 0.1  # Around a box, in its lengths.
_STRIDE = 7 / 8
_NEARLY_ALL = 0.75  # Of a photo's side. Looking at it all then loses little and saves a pass.


def plan_windows(boxes: Sequence[Box], size: tuple[int, int], smallest: int) -> dict[Box, list[int]]:
    """Each window with the positions of its boxes, which lie inside the photo. `smallest` is the model's own side."""
    windows: dict[Box, list[int]] = {}
    for row in sorted(range(len(boxes)), key=lambda row: _length(boxes[row])):
        wanted = _widened(boxes[row], size)
        fine = _BOXES_ACROSS * _length(boxes[row])
        side = smallest * 2 ** math.floor(math.log2(max(fine / smallest, 1)))  # Few sizes, so that boxes share.
        side = max(min(side, _LONGEST_SHAPE * min(size)), math.ceil(_length(wanted)) + 1)
        # An earlier window was made for a smaller box, so it is fine enough.
        window = next((each for each in windows if _holds(each, wanted)), None) or _around(wanted, side, size)
        windows.setdefault(window, []).append(row)
    return windows


def _length(box: Box) -> float:
    return max(box[2] - box[0], box[3] - box[1])


def _widened(box: Box, size: tuple[int, int]) -> Box:
    (x1, y1, x2, y2), margin = box, _MARGIN * _length(box)
    return max(x1 - margin, 0), max(y1 - margin, 0), min(x2 + margin, size[0]), min(y2 + margin, size[1])


def _holds(window: Box, box: Box) -> bool:
    return window[0] <= box[0] and window[1] <= box[1] and window[2] >= box[2] and window[3] >= box[3]


def _around(box: Box, side: int, size: tuple[int, int]) -> Box:
    (left, right), (top, bottom) = (_span(box[axis], box[axis + 2], side, size[axis]) for axis in (0, 1))
    return left, top, right, bottom


def _span(start: float, stop: float, side: int, whole: int) -> tuple[int, int]:
    """Along one axis: the nearest place on an even grid, moved as far as it must be to hold start and stop."""
    if side >= _NEARLY_ALL * whole:
        return 0, whole
    step = (whole - side) / math.ceil((whole - side) / (_STRIDE * side))
    first = round(round(((start + stop) / 2 - side / 2) / step) * step)
    first = min(max(first, math.ceil(stop) - side, 0), math.floor(start), whole - side)
    return first, first + side
