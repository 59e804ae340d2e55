"""What the formats share: safe file names, and text that is gathered while the pictures are written."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath
from tempfile import SpooledTemporaryFile

import regex

from store import StoredPhoto
from store.records import normal_form

_UNSAFE = regex.compile(r"[^\w\-]+")
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)
_LONGEST_NAME_BYTES = 100
_PIECE_BYTES = 1 << 18


class Spool(SpooledTemporaryFile[bytes]):
    """Text in memory, or in a temporary file once it is large."""

    def __init__(self) -> None:
        super().__init__(max_size=4 * _PIECE_BYTES)

    def add(self, text: str) -> None:
        self.write(text.encode())

    def pieces(self) -> Iterator[bytes]:
        self.seek(0)
        yield from iter(partial(self.read, _PIECE_BYTES), b"")


class UniqueNames:
    """Names for the entries of one folder, distinct even where letter case does not count."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def claim(self, wanted: str, number: int) -> str:
        """`number` is added to a name that is taken."""
        name = safe_name(wanted)
        while name.casefold() in self._taken:
            name = f"{name}-{number}"
        self._taken.add(name.casefold())
        return name


def safe_name(text: str) -> str:
    """Letters, digits, - and _, so that it is one plain name on every system."""
    name = _UNSAFE.sub("_", normal_form(text)).encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore").lstrip("-")
    return f"{name}_" if not name or _RESERVED_ON_WINDOWS.fullmatch(name) else name


def stem(photo: StoredPhoto) -> str:
    """A frame's ends in its milliseconds."""
    return PurePosixPath(photo.path).stem + (f"-{round(photo.frame.time * 1000):08d}" if photo.frame else "")
