"""A decoded photo."""

import math
from dataclasses import dataclass, replace

from PIL import Image

from store.records import Box


@dataclass(frozen=True)
class Picture:
    """`width` and `height` are the photo's own; `image` may have been decoded smaller. `taken` is as in `Photo`."""

    image: Image.Image
    width: int
    height: int
    taken: str | None = None

    def reduced(self, enough: int) -> "Picture":
        """Averaged down by a whole factor, keeping both sides that long. Far cheaper than resizing all of it."""
        factor = min(self.image.size) // enough
        return replace(self, image=self.image.reduce(factor)) if factor > 1 else self

    def crop(self, box: Box, longest: int | None = None) -> Image.Image:
        """A box's pixels, shrunk if need be so that no side is over `longest`."""
        left, top, right, bottom = bounds = pixel_bounds(box, (self.width, self.height), self.image.size)
        size = fitted((right - left, bottom - top), longest)
        if size == (right - left, bottom - top):
            return self.image.crop(bounds)
        return self.image.resize(size, Image.Resampling.BICUBIC, bounds, reducing_gap=1.5)


def pixel_bounds(box: Box, size: tuple[int, int], scaled: tuple[int, int]) -> tuple[int, int, int, int]:
    """The pixels, at least one, that a box in a photo of that size covers in a scaled copy of it."""
    (x1, y1, x2, y2), (columns, rows) = box, scaled
    across, down = columns / size[0], rows / size[1]
    left, top = min(max(round(x1 * across), 0), columns - 1), min(max(round(y1 * down), 0), rows - 1)
    right, bottom = min(round(x2 * across), columns), min(round(y2 * down), rows)
    return left, top, max(right, left + 1), max(bottom, top + 1)


def fitted(size: tuple[int, int], longest: int | None) -> tuple[int, int]:
    """That size, shrunk if need be so that no side is over `longest`."""
    scale = min((longest or math.inf) / max(*size, 1), 1)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)
