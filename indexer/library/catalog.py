"""The stored photos as a comparison with files needs them: without their labels, so that a million fit in memory."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from indexer.sources.files import size_in, split_fingerprint
from store import StoredPhoto
from store.reader import UPLOADS
from store.records import Name

Digests = Callable[[str], str | None]
"""A cached `digest`, so that a run reads each file at most once."""


@dataclass(frozen=True, slots=True, eq=False)
class Entry:
    """A stored photo that has a file. `stamp` and `digest` are the halves of its fingerprint.

    A video is one entry, under the id of its first frame. It is `unfinished` until its last is stored.
    """

    id: int
    root: str
    path: str
    file: str
    stamp: str
    digest: str
    dating: str
    unfinished: bool = False

    @property
    def name(self) -> Name:
        return self.root, self.path

    @property
    def size(self) -> int:
        return size_in(self.stamp)


def entries_of(photos: Iterable[StoredPhoto]) -> list[Entry]:
    """Uploads are left out, as their files are the collection's own."""
    entries, unfinished = [], set[Name]()
    for photo in photos:
        name = photo.root, photo.path
        if photo.frame:
            (unfinished.discard if photo.frame.last else unfinished.add)(name)
        if photo.file and photo.root != UPLOADS and not photo.number:
            entries.append(Entry(photo.id, *name, photo.file, *split_fingerprint(photo.fingerprint), photo.dating))
    return [replace(entry, unfinished=True) if entry.name in unfinished else entry for entry in entries]


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)
