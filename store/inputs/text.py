"""Users' text files."""

import re
import unicodedata
from pathlib import Path

from charset_normalizer import from_bytes

from store.errors import InvalidInputError, TooLargeError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_END_OF_FILE = "\x1a"  # DOS programs write it.
# Terminal colours, control characters, stray byte-order marks, and the half characters that JSON can spell.
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\ufeff\ud800-\udfff]")


def read_text(path: Path, max_bytes: int | None = None) -> str:
    """Every line ends in \\n, whatever system wrote it."""
    if max_bytes is not None and path.stat().st_size > max_bytes:
        raise TooLargeError(f"{path} is over {max_bytes >> 20} MB, the limit for a file of its kind.")
    matches = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=1.0)
    # The library ranks by how ordinary the text looks, but valid Unicode is never meant as Windows-1252.
    match = min(matches, key=lambda each: each.could_be_from_charset == ["cp1252"], default=None)
    if match is None:
        raise InvalidInputError(f"{path} is not text in a known encoding. Save it as plain text or CSV, in UTF-8.")
    return str(match).lstrip("\ufeff").rstrip(_END_OF_FILE).replace("\r\n", "\n").replace("\r", "\n")


def clean_text(text: str) -> str:
    """A caption or a name with single spaces, composed accents and nothing invisible."""
    return unicodedata.normalize("NFC", " ".join(_INVISIBLE.sub("", text).split()))
