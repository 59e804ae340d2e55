"""Reading the picture of a stored photo again, and noticing when it is no longer the one that was indexed."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from indexer.pictures import Picture, open_picture
from indexer.pictures.previews import SOURCE_PIXELS
from indexer.sources import if_unchanged, split_fingerprint
from store import Collection, StoredPhoto
from store.errors import NotFoundError

_SHAPE_TOLERANCE = 0.05


class PhotoChangedError(NotFoundError):
    """The picture that a photo's boxes belong to has been replaced by another."""


def has_changed(collection: Collection, photo: StoredPhoto) -> bool:
    """Whether the file holds other bytes than were indexed. A file that is missing has not changed."""
    if not any(split_fingerprint(photo.fingerprint)):  # An imported photo's is that of its features.
        return False
    try:
        file = collection.photo_file(photo)
        status = file.stat()
        return _differs(photo, file, status.st_size, status.st_mtime_ns)
    except (NotFoundError, OSError):
        return False


@lru_cache(maxsize=4096)
def _differs(photo: StoredPhoto, file: Path, size: int, modified: int) -> bool:
    """`size` and `modified` are keys of the cache, so that a file with a new date is hashed only once."""
    return if_unchanged(photo, file) is None


def require_unchanged(collection: Collection, photo: StoredPhoto) -> None:
    if has_changed(collection, photo):
        raise PhotoChangedError(
            f"The photo {photo.path} has changed since it was indexed, so its boxes no longer fit. "
            "Index its folder again."
        )


def open_original(
    file: Path, photo: StoredPhoto, enough: int | None = None, kept_pixels: int | None = SOURCE_PIXELS
) -> Picture:
    """The picture under the size that the photo's boxes refer to. Imported boxes may refer to a larger original."""
    picture = open_picture(file, enough=enough, kept_pixels=kept_pixels)
    if not (photo.width and photo.height):
        return picture
    fitting_width = picture.height * photo.width / photo.height
    if abs(picture.width - fitting_width) > max(_SHAPE_TOLERANCE * fitting_width, 1):
        raise PhotoChangedError(
            f"The photo {photo.path} is now {picture.width} x {picture.height}, but its boxes were found in one of "
            f"{photo.width} x {photo.height}. Restore the picture, or index it again with --redo."
        )
    return replace(picture, width=photo.width, height=photo.height)
