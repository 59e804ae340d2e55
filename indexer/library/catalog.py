"""The stored photos as a comparison with files needs them: without their labels, so that a million fit in memory."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from indexer.sources.files import split_fingerprint
from store import StoredPhoto
from store.reader import UPLOADS
from store.records import Name

Digests = Callable[[str], str | None]
"""A cached `digest`, so that a run reads each file at most once."""


@dataclass(frozen=True, slots=True, eq=False)
class Entry:
    """A stored photo that has a file. `stamp` and `digest` are the halves of its fingerprint."""

    id: int
    root: str
    path: str
    file: str
    stamp: str
    digest: str
    dating: str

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
        Entry(photo.id, photo.root, photo.path, photo.file, *split_fingerprint(photo.fingerprint), photo.dating)
        for photo in photos
        if photo.file and photo.root != UPLOADS
    ]


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)
