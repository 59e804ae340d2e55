"""Users' text files."""

from pathlib import Path

from charset_normalizer import from_bytes

from store.errors import InvalidInputError, TooLargeError

_END_OF_FILE = "\x1a"  # DOS programs write it.


def read_text(path: Path, max_bytes: int | None = None) -> str:
    """Every line ends in \\n, whatever system wrote it."""
    if max_bytes is not None and path.stat().st_size > max_bytes:
        raise TooLargeError(f"{path} is over {max_bytes >> 20} MB, the limit for a file of its kind.")
    match = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"], threshold=1.0).best()
    if match is None or "\0" in (text := str(match)):
        raise InvalidInputError(f"{path} is not text in a known encoding. Save it as plain text or CSV, in UTF-8.")
    return text.lstrip("\ufeff").rstrip(_END_OF_FILE).replace("\r\n", "\n").replace("\r", "\n")
