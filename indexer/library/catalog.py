"""The stored photos as a comparison with files needs them: without their labels, so that a million fit in memory."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from indexer.sources import digest, split_fingerprint
from store import StoredPhoto
from store.reader import UPLOADS
from store.records import Name


@dataclass(frozen=True, slots=True, eq=False)
class Entry:
    """A stored photo that has a file. `stamp` and `digest` are the halves of its fingerprint."""

    id: int
    root: str
    path: str
    file: str
    stamp: str
    digest: str

    @property
    def name(self) -> Name:
        return self.root, self.path

    @property
    def size(self) -> int:
        return size_in(self.stamp)


def size_in(stamp: str) -> int:
    """The file's size, or -1 for an empty stamp."""
    return int(stamp.partition(":")[0] or -1)


def entries_of(photos: Iterable[StoredPhoto]) -> list[Entry]:
    """Uploads are left out, as their files are the collection's own."""
    return [
        Entry(photo.id, photo.root, photo.path, photo.file, *split_fingerprint(photo.fingerprint))
        for photo in photos
        if photo.file and photo.root != UPLOADS
    ]


class Digests:
    """Reads each file at most once."""

    def __init__(self) -> None:
        self._known: dict[str, str | None] = {}

    def of(self, file: str) -> str | None:
        """None if the file cannot be read."""
        if file not in self._known:
            try:
                self._known[file] = digest(Path(file))
            except OSError:
                self._known[file] = None
        return self._known[file]


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)
