"""Outlines as pixels: cut-outs, and tints on a sheet's tiles."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from indexer.pictures import Picture
from indexer.pictures.picture import pixel_bounds
from store.polygons import as_points
from store.records import Box

Outline = Sequence[Sequence[float]]
_FINEST_SIDE = 2048  # A smaller mask is drawn enlarged, so that its edge is smooth and in the right place.


def cut_out(picture: Picture, box: Box, outline: Outline) -> bytes:
    """A PNG of the box. Outside the outline it is transparent, and black for loaders that drop transparency."""
    bounds = pixel_bounds(box, (picture.width, picture.height), picture.image.size)
    scale = np.tile([picture.width / picture.image.width, picture.height / picture.image.height], 2)
    crop = picture.image.crop(bounds)
    mask = _mask(outline, tuple((scale * bounds).tolist()), crop.size)
    image, content = Image.new("RGB", crop.size), io.BytesIO()
    image.paste(crop, mask=mask.point(lambda alpha: 255 * (alpha > 0)))
    image.putalpha(mask)
    image.save(content, "PNG", compress_level=3)
    return content.getvalue()


def tint(tile: Image.Image, shown: Box, outline: Outline, colour: str) -> None:
    """`shown` is the part of the photo that the tile shows."""
    mask = _mask(outline, shown, tile.size)
    tile.paste(colour, mask=mask.point(lambda alpha: alpha // 4))
    tile.paste(colour, mask=mask.filter(ImageFilter.FIND_EDGES))


def _mask(outline: Outline, shown: Box, size: tuple[int, int]) -> Image.Image:
    factor = min(max(_FINEST_SIDE // max(size), 1), 4)
    mask = Image.new("L", (factor * size[0], factor * size[1]))
    corner, opposite = np.reshape(shown, (2, 2))
    for polygon in as_points(outline):
        points = (polygon - corner) / (opposite - corner) * mask.size
        ImageDraw.Draw(mask).polygon(points.ravel().tolist(), fill=255)
    return mask.reduce(factor)
