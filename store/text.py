"""Users' text files."""

from pathlib import Path

from charset_normalizer import from_bytes

from store.errors import InvalidInputError


def read_text(path: Path) -> str:
    """Every line ends in \\n, whatever system wrote it."""
    text = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"], threshold=1.0).best()
    if text is None:
        raise InvalidInputError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    return str(text).replace("\r\n", "\n").replace("\r", "\n")
