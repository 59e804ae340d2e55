"""Users' text files."""

import re
import unicodedata
from pathlib import Path

import chardet

from store.errors import InvalidInputError, TooLargeError

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]
_END_OF_FILE = b"\x1a"  # DOS programs write it.
# Terminal colours, control characters, stray byte-order marks, and the half characters that JSON can spell.
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\ufeff\ud800-\udfff]")


def read_text(path: Path, max_bytes: int | None = None) -> str:
    """Every line ends in \\n, whatever system wrote it."""
    if max_bytes is not None and path.stat().st_size > max_bytes:
        raise TooLargeError(f"{path} is over {max_bytes >> 20} MB, the limit for a file of its kind.")
    content = path.read_bytes().removesuffix(_END_OF_FILE)
    encoding = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InvalidInputError(f"{path} is not text in a known encoding. Save it as plain text or CSV, in UTF-8.")
    text = content.decode(encoding, errors="replace")  # A file that was cut short may end within a character.
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def clean_text(text: str) -> str:
    """A caption or a name with single spaces, composed accents and nothing invisible."""
    return unicodedata.normalize("NFC", " ".join(_INVISIBLE.sub("", text).split()))
