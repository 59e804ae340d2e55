"""A second try at files whose pixels are whole, but whose metadata or ending Pillow refuses. Viewers show them."""

import io
import random
import re
import zlib
from collections.abc import Iterator

import numpy as np
from PIL import Image

from indexer.pictures.limits import require_size

_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd7\xff]")  # Not an escaped byte, a restart or padding.
_SCAN, _EXIF_OR_XMP, _COLOUR_SPACE = 0xDA, 0xE1, (b"JFIF", b"Adobe")
_BETWEEN_SCANS = (0xC4, 0xCC, 0xDA, 0xDB, 0xDD)
_ONE_PASS_FRAMES = (0xC0, 0xC1)
_LEAST_SHARE_OF_ROWS = 0.9

_PNG_START = b"\x89PNG\r\n\x1a\n"
_PNG_PIXELS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT")
_HEIF_METADATA = re.compile(rb"(infe\x02.{7})(?:Exif|mime)", re.DOTALL)

Info = dict[str, bytes]
"""Metadata under the keys of Pillow's `Image.info`."""


def bare_copy(content: bytes, max_pixels: int) -> tuple[bytes, Info] | None:
    """The file with a proper ending and without metadata, and apart from it the metadata that we use."""
    if content.startswith(_JPEG_START):
        return _bare_jpeg(content, max_pixels)
    if content.startswith(_PNG_START):
        return _bare_png(content)
    if content[4:8] == b"ftyp":  # HEIF and AVIF, whose decoders pass over items of an unknown type.
        return _HEIF_METADATA.sub(rb"\1skip", content), {}
    return None


def _bare_jpeg(content: bytes, max_pixels: int) -> tuple[bytes, Info]:
    """Markers from E0 up hold metadata, of which two kinds say how to read the colours."""
    kept, info = [_JPEG_START], Info()
    for marker, segment in _jpeg_segments(content):
        body = segment[4:]
        if 0xC0 <= marker < 0xE0 or (len(body) >= 12 and body.startswith(_COLOUR_SPACE)):
            kept.append(segment)
        elif marker == _EXIF_OR_XMP:
            info.setdefault("exif" if body.startswith(b"Exif") else "xmp", body)
    unended = b"".join(kept)
    _require_nearly_all_rows(unended, max_pixels)
    return unended + _JPEG_END, info


def _jpeg_segments(content: bytes) -> Iterator[tuple[int, bytes]]:
    """Each marker with its segment, up to where the picture ends. A scan's segment includes its data."""
    position, scanned, channels_left = len(_JPEG_START), False, None
    while found := _MARKER.search(content, position):
        start, marker = found.start(), found[0][1]
        if channels_left == 0 or (scanned and marker not in _BETWEEN_SCANS):
            return
        position = start + 2 + int.from_bytes(content[start + 2 : start + 4], "big")
        if marker in _ONE_PASS_FRAMES:
            channels_left = content[start + 9]
        elif marker == _SCAN:
            following = _MARKER.search(content, position)
            position, scanned = following.start() if following else len(content), True
            channels_left = channels_left and channels_left - content[start + 4]
        yield marker, content[start:position]


def _require_nearly_all_rows(unended: bytes, max_pixels: int) -> None:
    """Given an end marker, libjpeg paints missing rows grey. Only those rows change if noise comes before it."""
    decoded = []
    for noise in (b"", random.Random(0).randbytes(4096).replace(b"\xff", b"")):
        with Image.open(io.BytesIO(unended + noise + _JPEG_END), formats=["JPEG"]) as image:
            require_size(*image.size, max_pixels)
            image.draft(None, (1, 1))
            decoded.append(np.asarray(image.convert("L"), np.int16))
    differing = np.flatnonzero(np.abs(decoded[0] - decoded[1]).max(axis=1) > 2)
    if len(differing) and differing[0] < _LEAST_SHARE_OF_ROWS * len(decoded[0]):
        raise EOFError("it is cut short")


def _bare_png(content: bytes) -> tuple[bytes, Info]:
    """The chunks get new checksums. The compressed pixels have one of their own."""
    kept, info, position = [_PNG_START], Info(), len(_PNG_START)
    while position + 8 <= len(content):
        end = position + 8 + int.from_bytes(content[position : position + 4], "big")
        kind, body = content[position + 4 : position + 8], content[position + 8 : end]
        if kind in _PNG_PIXELS:
            kept.append(_png_chunk(kind, body))
        elif kind == b"eXIf" or body.startswith(b"XML:com.adobe.xmp"):
            info.setdefault("exif" if kind == b"eXIf" else "xmp", body)
        position = end + 4
    return b"".join([*kept, _png_chunk(b"IEND", b"")]), info


def _png_chunk(kind: bytes, body: bytes) -> bytes:
    return len(body).to_bytes(4, "big") + kind + body + zlib.crc32(kind + body).to_bytes(4, "big")
