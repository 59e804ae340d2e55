"""Decoding photos into what a viewer shows: upright, 8-bit RGB, on white."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from store.errors import InvalidInputError, TooLargeError

MAX_PIXELS = 120_000_000
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".heic", ".heif", ".avif", ".tif", ".tiff", ".bmp", ".gif"}
)
RAW_SUFFIXES = frozenset({".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".rw2"})
# Pillow would also hand some formats, such as EPS, to outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF")
_QUARTER_TURNS = (5, 6, 7, 8)

pillow_heif.register_heif_opener()
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # Our own limit applies.


@dataclass(frozen=True)
class Picture:
    """`width` and `height` are the photo's own; `image` may have been decoded smaller."""

    image: Image.Image
    width: int
    height: int
    taken: str | None = None


def open_picture(source: Path | BinaryIO, max_pixels: int = MAX_PIXELS, enough: int | None = None) -> Picture:
    """`enough` lets a large JPEG be decoded at a fraction of its size, keeping both sides that long."""
    try:
        with Image.open(source, formats=_FORMATS) as image:
            width, height = image.size
            if width * height > max_pixels:
                raise TooLargeError(f"{width} x {height} pixels is over the limit of {max_pixels:,}")
            if enough:
                image.draft(None, (enough, enough))
            drafted = image.size != (width, height)
            if drafted and image.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS:
                width, height = height, width
            shown = _to_rgb(ImageOps.exif_transpose(image))
            return Picture(shown, width, height) if drafted else Picture(shown, *shown.size)
    except Image.DecompressionBombError:
        raise TooLargeError(f"the picture is over the limit of {max_pixels:,} pixels") from None
    except UnidentifiedImageError:
        raise InvalidInputError(f"not a picture in a known format ({', '.join(_FORMATS)})") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InvalidInputError(f"the picture cannot be read: {error}") from error


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I") or image.mode == "F":  # Pillow would clip these at 255, leaving white.
        values = np.nan_to_num(np.asarray(image, dtype=np.float32))
        white = 65535 if image.mode.startswith("I;16") else max(float(values.max()), 1e-6)
        image = Image.fromarray((values * (255 / white)).clip(0, 255).round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def unread_kind(file: Path) -> str | None:
    """What to call a file that a library's owner may expect to be indexed, but that we do not read."""
    return "video" if file.suffix.lower() in (".mp4", ".mov") else None
