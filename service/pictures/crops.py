"""Pictures of patches."""

import io
import math

from PIL import Image

from indexer.pictures import open_picture
from store import Collection, Patch
from store.errors import InvalidInputError, NotFoundError


def crop(collection: Collection, patch: Patch, longest: int | None = None) -> Image.Image:
    """The patch, shrunk if need be so that no side is over `longest`."""
    photo, (x1, y1, x2, y2) = patch.photo, patch.box
    enough = None
    if longest and photo.width and photo.height:
        enough = math.ceil(longest * min(photo.width, photo.height) / max(x2 - x1, y2 - y1, 1))
    image, width, height = _open(collection, patch, enough)
    # Imported boxes may refer to a larger original than the picture that we were given.
    across, down = image.width / (photo.width or width), image.height / (photo.height or height)
    left, top = min(max(round(x1 * across), 0), image.width - 1), min(max(round(y1 * down), 0), image.height - 1)
    right, bottom = min(round(x2 * across), image.width), min(round(y2 * down), image.height)
    return _shrunk(image.crop((left, top, max(right, left + 1), max(bottom, top + 1))), longest)


def whole_photo(collection: Collection, patch: Patch, longest: int | None = None) -> Image.Image:
    return _shrunk(_open(collection, patch, longest)[0], longest)


def as_jpeg(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    _shrunk(image, 65_000).save(buffer, "JPEG", quality=90, comment=b"")
    return buffer.getvalue()


def _open(collection: Collection, patch: Patch, enough: int | None) -> tuple[Image.Image, int, int]:
    try:
        picture = open_picture(collection.photo_file(patch.photo), enough=enough)
    except InvalidInputError:
        raise NotFoundError(f"The photo {patch.photo.path} can no longer be read.") from None
    return picture.image, picture.width, picture.height


def _shrunk(image: Image.Image, longest: int | None) -> Image.Image:
    if longest:
        image.thumbnail((longest, longest))
    return image
