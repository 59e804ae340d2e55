"""Knowing a picture by its pixels, and a picture file by its first bytes."""

import hashlib
from typing import BinaryIO

from PIL import Image

from indexer.pictures.decoding import open_picture
from indexer.pictures.formats import FORMATS

_ENOUGH = 256  # Stored digests depend on these two.
_KEPT_PIXELS = 512 * 512


def pixel_digest(stream: BinaryIO, name: str) -> str:
    """The same after any edit of the metadata, the orientation included. Raises as `open_picture` does."""
    image = open_picture(stream, enough=_ENOUGH, kept_pixels=_KEPT_PIXELS, name=name).image
    turned = (image, *map(image.transpose, Image.Transpose))
    return min(hashlib.sha256(b"%d %b" % (each.width, each.tobytes())).hexdigest()[:32] for each in turned)


def starts_like_picture(stream: BinaryIO) -> bool:
    """For a file that may be incomplete, or have a temporary name."""
    Image.init()
    start = stream.read(16).ljust(16, b"\0")
    return any(name in Image.OPEN and (accepts := Image.OPEN[name][1]) and accepts(start) for name in FORMATS)
