"""The orientation and the date of a picture. Metadata that cannot be read counts as absent."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from PIL import Image
from PIL.ExifTags import IFD, Base

_DATE = re.compile(r"\s*(\d{4})[:/.-](\d\d?)[:/.-](\d\d?)(?:[T ]+(\d\d?)[:.](\d\d)(?:[:.](\d\d))?)?")
_XMP_ORIGINAL = ("exif:DateTimeOriginal", "photoshop:DateCreated")
_XMP_DIGITISED = ("exif:DateTimeDigitized", "xmp:CreateDate", "xap:CreateDate")
FIRST_YEAR = 1826  # Of photography. Earlier years are a program's placeholder.


def exif_tags(image: Image.Image) -> dict[int, Any]:
    """The tags that we use. Some programs put the dates in the first directory, not in the Exif one."""
    tags: dict[int, Any] = {}
    with suppress(Exception):  # Pillow raises many kinds for odd tags.
        exif = image.getexif()
        for directory in (lambda: exif, lambda: exif.get_ifd(IFD.Exif)):
            for tag in (Base.Orientation, Base.DateTime, Base.DateTimeOriginal, Base.DateTimeDigitized):
                with suppress(Exception):
                    tags.setdefault(tag, directory()[tag])
    return tags


def orientation(tags: dict[int, Any]) -> int:
    """EXIF's number, from 1 (upright) to 8."""
    value = tags.get(Base.Orientation, 1)
    with suppress(TypeError, ValueError, ArithmeticError, IndexError):
        number = int(value[0] if isinstance(value, tuple | bytes) else value)
        return number if 1 <= number <= 8 else 1
    return 1


def date_taken(image: Image.Image, tags: dict[int, Any]) -> str | None:
    """When the shutter was pressed; failing that, when the picture was digitised, or last saved."""
    original, digitised = xmp_dates(image.info.get("xmp") or image.info.get("XML:com.adobe.xmp"))
    candidates = [
        tags.get(Base.DateTimeOriginal),
        original,
        tags.get(Base.DateTimeDigitized),
        digitised,
        tags.get(Base.DateTime),
    ]
    return next(filter(None, map(parse_date, candidates)), None)


def xmp_dates(packet: object) -> tuple[str | None, str | None]:
    """When the picture was taken, and when it was digitised."""
    original, digitised = (
        next(filter(None, map(parse_date, _xmp_values(_text(packet), names))), None)
        for names in (_XMP_ORIGINAL, _XMP_DIGITISED)
    )
    return original, digitised


def _xmp_values(xmp: str, names: tuple[str, ...]) -> Iterator[str]:
    """As attributes or as elements. Packets are often not well-formed, so they are searched, not parsed."""
    for name in names:
        yield from re.findall(rf"""{name}(?:\s*=\s*["']|>)([^"'<]*)""", xmp)


def parse_date(value: object) -> str | None:
    """A zone or a fraction of a second is dropped, since dates are the camera's local time."""
    if match := _DATE.match(_text(value)):
        year, month, day, hour, minute, second = (int(part or 0) for part in match.groups())
        with suppress(ValueError):
            return datetime(year, month, day, hour, minute, second).isoformat() if year >= FIRST_YEAR else None
    return None


def _text(value: object) -> str:
    first = value[0] if isinstance(value, tuple) and value else value
    return first.decode(errors="replace") if isinstance(first, bytes) else first if isinstance(first, str) else ""
