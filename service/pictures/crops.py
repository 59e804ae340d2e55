"""Pictures of patches: from the photo's preview where that is sharp enough, or else from the original."""

import io
import math
import threading
from contextlib import suppress
from functools import lru_cache

import numpy as np
from PIL import Image

from indexer.pictures.picture import fitted
from indexer.pictures.previews import OVERVIEW_SIDE, crop_preview, make_preview
from indexer.sources.originals import Original, find_original, has_preview, original_of
from store import Collection, Patch, StoredPhoto, previews
from store.records import Box

_LARGEST_TILE = 512  # A tile on a high-density screen. A close-up is enlarged to it, which spares the original.
_LARGEST_CACHED = 2048
LARGEST_JPEG = 65_000
# A large original is decoded under one of these, so a page of crops holds few in memory, and decodes none twice.
_DECODING = [threading.Lock() for _ in range(3)]


def crop(collection: Collection, patch: Patch, longest: int | None = None) -> Image.Image:
    """The patch, shrunk if need be so that no side is over `longest`."""
    return _cut(collection, patch.photo, patch.box, patch.id - patch.photo.id, longest)


def whole_photo(collection: Collection, patch: Patch, longest: int | None = None) -> Image.Image:
    return _cut(collection, patch.photo, None, None, longest)


def overview(collection: Collection, photo: StoredPhoto, longest: int) -> Image.Image:
    return _cut(collection, photo, None, None, longest)


def area(collection: Collection, photo: StoredPhoto, box: Box, longest: int) -> Image.Image:
    """Any box of a photo. A small one comes from the original, since the preview would blur it."""
    small = max(box[2] - box[0], box[3] - box[1]) * OVERVIEW_SIDE < longest / 2 * max(photo.width, photo.height)
    if small and (original := find_original(collection, photo)):
        return _from_original(original, box, longest)
    return _cut(collection, photo, box, None, longest)


def as_jpeg(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    size = fitted(image.size, LARGEST_JPEG)
    (image if size == image.size else image.resize(size)).save(buffer, "JPEG", quality=90, comment=b"")
    return buffer.getvalue()


def _cut(
    collection: Collection, photo: StoredPhoto, box: Box | None, row: int | None, longest: int | None
) -> Image.Image:
    if original := find_original(collection, photo):  # While its drive is away, the preview still serves.
        original.require_unchanged()
    size = photo.width, photo.height
    if not has_preview(collection, photo):
        return _from_original(original_of(collection, photo), box, longest)
    if longest and longest <= (_LARGEST_TILE if box else OVERVIEW_SIDE):
        area = box or (0, 0, *size)
        with suppress(OSError, ValueError):  # Not made yet, or damaged.
            return crop_preview(previews.location(collection.directory, photo).read_bytes(), size, area, row, longest)
        return crop_preview(_new_preview(collection, photo), size, area, row, longest)
    with _decoding_lock(photo):
        if longest and longest <= _LARGEST_CACHED:
            return _recent_crop(original_of(collection, photo), box, longest).copy()
        return _from_original(original_of(collection, photo), box, longest)


def _from_original(original: Original, box: Box | None, longest: int | None) -> Image.Image:
    photo, enough = original.photo, None
    if longest and photo.width and photo.height:
        x1, y1, x2, y2 = box or (0, 0, photo.width, photo.height)
        enough = math.ceil(longest * min(photo.width, photo.height) / max(x2 - x1, y2 - y1, 1))
    picture = original.picture(enough, kept_pixels=None)
    return picture.crop(box or (0, 0, picture.width, picture.height), longest)


_recent_crop = lru_cache(maxsize=8)(_from_original)


def _new_preview(collection: Collection, photo: StoredPhoto) -> bytes:
    original, boxes = original_of(collection, photo), collection.regions(photo).boxes
    with _decoding_lock(photo):
        preview = _recent_preview(original, tuple(boxes.flat))
    with suppress(OSError):  # A read-only collection or a full disk only makes crops slower.
        previews.save(collection.directory, photo, preview)
    if collection.patches([photo.id]) == [None]:  # Removed meanwhile, so nothing else would delete it.
        previews.discard(collection.directory, photo)
    return preview


@lru_cache(maxsize=32)
def _recent_preview(original: Original, corners: tuple[float, ...]) -> bytes:
    """Kept in memory for requests that waited for it, and for a read-only collection, where it cannot be saved."""
    return make_preview(original.picture(), np.array(corners, np.float32).reshape(-1, 4), slow=True)


def _decoding_lock(photo: StoredPhoto) -> threading.Lock:
    return _DECODING[photo.checksum % len(_DECODING)]
