"""A photo's preview: small JPEGs that serve its crops without the original being decoded.

It is a ZIP archive, whose checksums reveal damage. It holds an overview of the whole photo, and a close-up of each
region that would be blurred if it were cut from the overview. Its comment has the size of the decoded picture.
"""

import io
import math
import zipfile
from dataclasses import replace

from PIL import Image

from indexer.pictures.picture import Picture, fitted, pixel_bounds
from store.records import Box, Floats

OVERVIEW_SIDE = 1280
CLOSE_UP_SIDE = 320
SOURCE_PIXELS = 52_000_000  # A larger picture is reduced first, which bounds memory.
_QUICK_SIDE = 800  # Up to this size, an original is decoded as quickly as a preview.
_OVERVIEW = "photo.jpg"


def needs_preview(width: int, height: int, slow: bool = False) -> bool:
    """`slow` is for a picture that has to be downloaded, or sought in a video."""
    return slow or max(width, height) > _QUICK_SIDE


def make_preview(picture: Picture, boxes: Floats, slow: bool = False) -> bytes:
    """For (regions, 4) boxes in the photo's pixels. Empty for a photo that needs none."""
    if not needs_preview(picture.width, picture.height, slow) or not len(boxes):
        return b""
    overview = replace(picture, image=picture.crop((0, 0, picture.width, picture.height), OVERVIEW_SIDE))
    images = {_OVERVIEW: overview.image}
    for row, box in enumerate(boxes.tolist()):
        if _longest_side(overview, box) < min(_longest_side(picture, box), CLOSE_UP_SIDE):
            images[f"{row}.jpg"] = picture.crop(box, CLOSE_UP_SIDE)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = b"%d %d" % picture.image.size
        for name, image in images.items():
            with archive.open(zipfile.ZipInfo(name), "w") as member:
                image.save(member, "JPEG", quality=80)
    return buffer.getvalue()


def crop_preview(preview: bytes, size: tuple[int, int], box: Box, row: int | None, longest: int) -> Image.Image:
    """Region `row`, or any box, of a photo of that size. It is as large as a crop of the original would be.

    Raises ValueError if the preview is damaged.
    """
    try:
        with zipfile.ZipFile(io.BytesIO(preview)) as archive:
            columns, rows = map(int, archive.comment.split())
            name = f"{row}.jpg" if f"{row}.jpg" in archive.namelist() else _OVERVIEW
            image = Image.open(io.BytesIO(archive.read(name)), formats=["JPEG"])
    except (zipfile.BadZipFile, KeyError, OSError, EOFError, RuntimeError) as error:
        raise ValueError(f"the preview is damaged: {error}") from error
    left, top, right, bottom = pixel_bounds(box, size, (columns, rows))
    wanted = fitted((right - left, bottom - top), longest)
    if name != _OVERVIEW:
        return image.resize(wanted, Image.Resampling.BICUBIC)
    scale = max(wanted) / max(right - left, bottom - top)
    image.draft(None, (math.ceil(columns * scale), math.ceil(rows * scale)))
    return image.resize(wanted, Image.Resampling.BICUBIC, pixel_bounds(box, size, image.size), reducing_gap=1.5)


def _longest_side(picture: Picture, box: Box) -> int:
    left, top, right, bottom = pixel_bounds(box, (picture.width, picture.height), picture.image.size)
    return max(right - left, bottom - top)
