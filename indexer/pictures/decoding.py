"""Opening a picture file."""

import io
import math
import warnings
from contextlib import nullcontext, suppress
from pathlib import Path, PurePath
from typing import BinaryIO

import numpy as np
import pillow_heif
from PIL import Image, UnidentifiedImageError
from PIL.ExifTags import Base

from indexer.pictures.formats import FORMATS, RAW_SUFFIXES
from indexer.pictures.limits import MAX_PIXELS, require_size
from indexer.pictures.metadata import date_taken, exif_tags, orientation
from indexer.pictures.picture import Picture
from indexer.pictures.raw import decode_raw, read_raw_taken
from indexer.pictures.repairs import bare_copy
from store.errors import InvalidInputError, TooLargeError

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_JPEG_START = b"\xff\xd8\xff"
_QUARTER_TURNS = (5, 6, 7, 8)
_MAX_REPAIRED_BYTES = 256 << 20  # Repairs read the whole file, which may be a misnamed video.

pillow_heif.register_heif_opener()
if Image.MAX_IMAGE_PIXELS:  # Pillow refuses twice this number, which by default is less than a phone's 200 megapixels.
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS // 2)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # Our own limit applies.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.\w+ImagePlugin")  # Remarks on odd metadata.


def open_picture(
    source: Path | bytes | BinaryIO,
    max_pixels: int = MAX_PIXELS,
    enough: int | None = None,
    *,
    kept_pixels: int | None = None,
    name: str = "",
) -> Picture:
    """Whatever is wrong with the file, this raises only InvalidInputError.

    `enough` lets a large picture be decoded at a fraction of its size, keeping both sides that long. A picture of over
    `kept_pixels` is reduced to fit. Camera RAW is known by its ending, so bytes or a stream need its `name`.
    """
    source = io.BytesIO(source) if isinstance(source, bytes) else source
    try:
        # Pillow gets a stream. A file that it opens itself it may map, which scrambles a rotated TIFF.
        with source.open("rb") if isinstance(source, Path) else nullcontext(source) as stream:
            if _is_raw(source if isinstance(source, Path) else PurePath(name), stream):
                return decode_raw(stream, max_pixels, enough)
            return _decode_or_repair(stream, max_pixels, enough, kept_pixels)
    except InvalidInputError:
        raise
    except Image.DecompressionBombError:
        raise TooLargeError(f"the picture is over the limit of {min(max_pixels, MAX_PIXELS):,} pixels") from None
    except UnidentifiedImageError:
        raise InvalidInputError(f"not a picture in a known format ({', '.join(FORMATS)})") from None
    except Exception as error:  # Decoders raise every kind.
        raise InvalidInputError(f"the picture cannot be read: {str(error) or type(error).__name__}") from error


def read_taken(stream: BinaryIO, name: str) -> str | None:
    """The date that `open_picture` would give, from the header alone where the format allows."""
    with suppress(Exception):
        if _is_raw(PurePath(name), stream):
            return read_raw_taken(stream)
        image = Image.open(stream, formats=list(FORMATS))
        require_size(*image.size, MAX_PIXELS)
        return date_taken(image, exif_tags(image))
    stream.seek(0)
    return open_picture(stream, enough=1, name=name).taken


def _is_raw(file: PurePath, stream: BinaryIO) -> bool:
    """Photo services hand back a JPEG under the name of the RAW file that it was made from."""
    if file.suffix.lower() not in RAW_SUFFIXES:
        return False
    start = stream.read(len(_JPEG_START))
    stream.seek(0)
    return start != _JPEG_START


def _decode_or_repair(stream: BinaryIO, max_pixels: int, enough: int | None, kept_pixels: int | None) -> Picture:
    try:
        return _decode(Image.open(stream, formats=list(FORMATS)), max_pixels, enough, kept_pixels)
    except (TooLargeError, Image.DecompressionBombError, MemoryError):
        raise
    except Exception:
        stream.seek(0)
        if (bare := bare_copy(stream.read(_MAX_REPAIRED_BYTES), max_pixels)) is None:
            raise
    content, metadata = bare
    image = Image.open(io.BytesIO(content), formats=list(FORMATS))
    image.info.update(metadata.items())
    return _decode(image, max_pixels, enough, kept_pixels)


def _decode(image: Image.Image, max_pixels: int, enough: int | None, kept_pixels: int | None) -> Picture:
    width, height = image.size
    require_size(width, height, max_pixels)
    shrinking = max(min(width, height) // enough if enough else 1, _shrinking(image, kept_pixels))
    if shrinking > 1:
        image.draft(None, (max(width // shrinking, 1), max(height // shrinking, 1)))
    drafted = image.size != (width, height)
    turn, taken = _load(image)
    image = _to_rgb(image)
    if not drafted:
        width, height = image.size
    if (factor := _shrinking(image, kept_pixels)) > 1:
        image = image.reduce(factor)
    if turn in _QUARTER_TURNS:
        width, height = height, width
    return Picture(image.transpose(_TURNS[turn]) if turn in _TURNS else image, width, height, taken)


def _shrinking(image: Image.Image, kept_pixels: int | None) -> int:
    """The least whole factor that brings it within that many pixels."""
    return math.ceil(math.sqrt(image.width * image.height / kept_pixels)) if kept_pixels else 1


def _load(image: Image.Image) -> tuple[int, str | None]:
    """Decode the pixels. Gives the orientation that is still to be applied, and the date."""
    if image.format != "TIFF":
        image.load()  # First, since a PNG's metadata may follow its pixels.
    tags = exif_tags(image)
    turn, taken = orientation(tags), date_taken(image, tags)
    if image.format != "TIFF":
        return turn, taken
    # Pillow turns a TIFF as it loads it, and meanwhile parses all its other metadata, failing on odd tags.
    exif = image.getexif()
    for tag in list(exif):
        del exif[tag]
    exif[Base.Orientation] = turn
    image.info.pop("xmp", None)
    image.load()
    return 1, taken


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I") or image.mode == "F":  # Pillow would clip these at 255, leaving white.
        values = np.nan_to_num(np.asarray(image, dtype=np.float32))
        white = 65535 if image.mode.startswith("I;16") else max(float(values.max()), 1e-6)
        image = Image.fromarray((values * (255 / white)).clip(0, 255).round().astype(np.uint8))
    if image.has_transparency_data:
        layer, image = image.convert("RGBA"), Image.new("RGB", image.size, "white")
        image.paste(layer, mask=layer)
    image.info = {}  # Nothing of it may reach a crop.
    return image if image.mode == "RGB" else image.convert("RGB")
