"""Camera RAW files, through LibRaw."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from PIL import Image

from indexer.pictures.limits import require_size
from indexer.pictures.picture import Picture
from store.errors import InvalidInputError

_TURNS = {3: Image.Transpose.ROTATE_180, 5: Image.Transpose.ROTATE_90, 6: Image.Transpose.ROTATE_270}


def decode_raw(stream: BinaryIO, max_pixels: int, enough: int | None) -> Picture:
    """The JPEG that the camera put inside, as viewers show it. Without a large one, the sensor's data is developed."""
    with _opened(stream) as raw:
        sizes, taken = raw.sizes, _taken(raw)
        require_size(sizes.width, sizes.height, max_pixels)
        if image := _embedded_jpeg(raw, max_pixels, least_side=max(sizes.width, sizes.height) // 2):
            image = image.transpose(_TURNS[sizes.flip]) if sizes.flip in _TURNS else image
            return Picture(image, *image.size, taken)
        halved = enough is not None and 2 * enough <= min(sizes.width, sizes.height)
        image = Image.fromarray(raw.postprocess(use_camera_wb=True, half_size=halved).squeeze()).convert("RGB")
        step = round(max(sizes.width, sizes.height) / max(image.size)) or 1  # Not every kind of sensor is halved.
        return Picture(image, step * image.width, step * image.height, taken)


def read_raw_taken(stream: BinaryIO) -> str | None:
    with _opened(stream) as raw:
        return _taken(raw)


@contextmanager
def _opened(stream: BinaryIO) -> Iterator[Any]:
    try:
        import rawpy
    except ImportError:
        raise InvalidInputError("camera RAW needs the 'raw' extra: pip install \".[raw]\"") from None
    try:
        with rawpy.imread(stream) as raw:
            yield raw
    except rawpy.LibRawError as error:
        raise InvalidInputError("not a camera RAW file that LibRaw can read") from error


def _embedded_jpeg(raw: Any, max_pixels: int, least_side: int) -> Image.Image | None:
    with suppress(Exception):  # None, a bitmap or a damaged one.
        image = Image.open(io.BytesIO(raw.extract_thumb().data), formats=["JPEG"])
        require_size(*image.size, max_pixels)
        return image.convert("RGB") if max(image.size) >= least_side else None
    return None


def _taken(raw: Any) -> str | None:
    """LibRaw gives the start of 1970 for no date."""
    timestamp = raw.other.timestamp
    return timestamp.isoformat(timespec="seconds") if timestamp.year > 1970 else None
