"""The names, folders and labels of a whole collection, kept in memory until the collection changes."""

import sys
import threading
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from store import Collection
from store.changes import Revision
from store.records import normal_form

_PHOTOS_PER_STEP = 128


@dataclass(frozen=True)
class _Names:
    """`ids` ascend, and `paths` go with them."""

    revision: Revision
    ids: list[int]
    paths: list[str]

    @cached_property
    def searchable_paths(self) -> list[str]:
        return [searchable(path) for path in self.paths]

    @cached_property
    def folders(self) -> list[str]:
        """With their parents, shallowest first."""
        folders: set[str] = set()
        for path in self.paths:
            while (path := path.rpartition("/")[0]) and path not in folders:
                folders.add(path)
        return sorted(folders, key=lambda folder: (folder.count("/"), folder))


class Catalogue:
    """Reads nothing until it is asked, so `collection` may be one that does not exist yet."""

    def __init__(self, collection: Callable[[], Collection]) -> None:
        self._collection = collection
        self._names = _Names(Revision(0, 0), [], [])
        self._counted = Revision(0, 0)
        self._labels_of: dict[int, tuple[str, ...]] = {}
        self._label_counts = Counter[str]()
        self._reading_names, self._counting_labels = threading.Lock(), threading.Lock()

    def ids(self) -> list[int]:
        return self._current_names().ids

    def page(self, name: str, start: int | None, size: int, newest_first: bool) -> tuple[list[int], int]:
        """Up to `size` ids of photos whose path holds `name`, from the id `start` on; and how many match in all."""
        names = self._current_names()
        ids, wanted = names.ids, searchable(name)
        if wanted:
            ids = [photo_id for photo_id, path in zip(ids, names.searchable_paths, strict=True) if wanted in path]
        if newest_first:
            stop = len(ids) if start is None else bisect_right(ids, start)
            return ids[max(stop - size, 0) : stop][::-1], len(ids)
        first = bisect_left(ids, start or 0)
        return ids[first : first + size], len(ids)

    def folders(self, limit: int, like: str = "") -> list[str]:
        """In alphabetical order. If more than `limit` match, the shallowest are given."""
        wanted = searchable(like)
        return sorted([folder for folder in self._current_names().folders if wanted in searchable(folder)][:limit])

    def label_counts(self, pause: Callable[[], None] = lambda: None) -> Counter[str]:
        """The number of photos with each label. The first call reads every record, and later ones only the new."""
        collection = self._collection()
        with self._counting_labels:
            now = collection.revision()
            for change in collection.changes(self._counted.changes, now.changes):
                if change.kind == "removed":
                    self._label_counts.subtract(self._labels_of.pop(change.ids.start, ()))
            for number, photo in enumerate(collection.photos(self._counted.next_id, now.next_id)):
                self._labels_of[photo.id] = tuple({sys.intern(label) for label in photo.labels if label})
                self._label_counts.update(self._labels_of[photo.id])
                if number % _PHOTOS_PER_STEP == 0:
                    self._counted = Revision(photo.id + 1, now.changes)  # A pause may raise to cancel.
                    pause()
            self._counted = now
            return +self._label_counts

    def _current_names(self) -> _Names:
        collection = self._collection()
        with self._reading_names:
            if (revision := collection.revision()) != self._names.revision:
                firsts = {(root, path): photo_id for photo_id, root, path in reversed(collection.names())}
                path_of = {photo_id: path for (_, path), photo_id in firsts.items()}  # A video is listed once.
                ids = sorted(path_of)
                self._names = _Names(revision, ids, [path_of[photo_id] for photo_id in ids])
            return self._names


def searchable(text: str) -> str:
    """The form in which texts are compared, whatever their case and Unicode form."""
    return normal_form(text.casefold())
