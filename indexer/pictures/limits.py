"""How large a picture may be. Its header is checked, before anything is decoded."""

from store.errors import TooLargeError

MAX_PIXELS = 250_000_000
MAX_SIDE = 100_000  # Decoding and resizing take memory for each row and column, however thin the picture is.


def require_size(width: int, height: int, max_pixels: int) -> None:
    if width * height > max_pixels:
        raise TooLargeError(f"{width} x {height} pixels is over the limit of {max_pixels:,}")
    if max(width, height) > MAX_SIDE:
        raise TooLargeError(f"{width} x {height} pixels is over the limit of {MAX_SIDE:,} for a side")
