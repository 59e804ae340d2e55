"""Pictures of patches: from the photo's preview where that is sharp enough, or else from the original."""

import io
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from indexer.originals import PhotoChangedError, has_changed, open_original, require_unchanged
from indexer.pictures.picture import fitted
from indexer.pictures.previews import OVERVIEW_SIDE, crop_preview, make_preview, needs_preview
from store import Collection, Patch, StoredPhoto, previews
from store.errors import InvalidInputError, NotFoundError
from store.records import Box

__all__ = ["PhotoChangedError", "as_jpeg", "crop", "has_changed", "whole_photo"]

_LARGEST_TILE = 512  # A tile on a high-density screen. A close-up is enlarged to it, which spares the original.
_LARGEST_CACHED = 2048
_LARGEST_JPEG = 65_000
# A large original is decoded under one of these, so a page of crops holds few in memory, and decodes none twice.
_DECODING = [threading.Lock() for _ in range(3)]


def crop(collection: Collection, patch: Patch, longest: int | None = None) -> Image.Image:
    """The patch, shrunk if need be so that no side is over `longest`."""
    return _cut(collection, patch.photo, patch.box, patch.id - patch.photo.id, longest)


def whole_photo(collection: Collection, patch: Patch, longest: int | None = None) -> Image.Image:
    return _cut(collection, patch.photo, None, None, longest)


def as_jpeg(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.resize(fitted(image.size, _LARGEST_JPEG)).save(buffer, "JPEG", quality=90, comment=b"")
    return buffer.getvalue()


def _cut(
    collection: Collection, photo: StoredPhoto, box: Box | None, row: int | None, longest: int | None
) -> Image.Image:
    require_unchanged(collection, photo)
    size = photo.width, photo.height
    if not needs_preview(*size):
        return _from_original(collection.photo_file(photo), photo, box, longest)
    if longest and longest <= (_LARGEST_TILE if box else OVERVIEW_SIDE):
        area = box or (0, 0, *size)
        with suppress(OSError, ValueError):  # Not made yet, or damaged.
            return crop_preview(previews.location(collection.directory, photo).read_bytes(), size, area, row, longest)
        return crop_preview(_new_preview(collection, photo), size, area, row, longest)
    file = collection.photo_file(photo)
    with _decoding_lock(photo):
        if longest and longest <= _LARGEST_CACHED:
            return _recent_crop(file, file.stat().st_mtime_ns, photo, box, longest).copy()
        return _from_original(file, photo, box, longest)


def _from_original(file: Path, photo: StoredPhoto, box: Box | None, longest: int | None) -> Image.Image:
    enough = None
    if longest and photo.width and photo.height:
        x1, y1, x2, y2 = box or (0, 0, photo.width, photo.height)
        enough = math.ceil(longest * min(photo.width, photo.height) / max(x2 - x1, y2 - y1, 1))
    with _reading(photo):
        picture = open_original(file, photo, enough, kept_pixels=None)
    return picture.crop(box or (0, 0, picture.width, picture.height), longest)


@lru_cache(maxsize=8)
def _recent_crop(file: Path, modified: int, photo: StoredPhoto, box: Box | None, longest: int) -> Image.Image:
    return _from_original(file, photo, box, longest)


def _new_preview(collection: Collection, photo: StoredPhoto) -> bytes:
    file, boxes = collection.photo_file(photo), collection.regions(photo).boxes
    with _decoding_lock(photo):
        preview = _recent_preview(file, file.stat().st_mtime_ns, photo, tuple(boxes.flat))
    previews.save(collection.directory, photo, preview)
    if collection.patches([photo.id]) == [None]:  # Removed meanwhile, so nothing else would delete it.
        previews.discard(collection.directory, photo)
    return preview


@lru_cache(maxsize=32)
def _recent_preview(file: Path, modified: int, photo: StoredPhoto, corners: tuple[float, ...]) -> bytes:
    """Kept in memory for requests that waited for it, and for a read-only collection, where it cannot be saved."""
    with _reading(photo):
        return make_preview(open_original(file, photo), np.array(corners, np.float32).reshape(-1, 4))


def _decoding_lock(photo: StoredPhoto) -> threading.Lock:
    return _DECODING[photo.checksum % len(_DECODING)]


@contextmanager
def _reading(photo: StoredPhoto) -> Iterator[None]:
    try:
        yield
    except InvalidInputError:
        raise NotFoundError(f"The photo {photo.path} can no longer be read.") from None
