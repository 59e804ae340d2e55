"""Where the photos lie on disk, so that a caption beside a file goes to that file's photo."""

import filecmp
import os
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from indexer.captions.names import is_picture
from indexer.sources import digest, root_folders, split_fingerprint
from store import Collection, StoredPhoto


def existing_picture(folder: Path | None, name: str) -> Path | None:
    """The file that a name leads to from `folder`. Without a folder, only an absolute name leads anywhere."""
    path = name.replace("\\", "/")
    if not is_picture(path) or (folder is None and not path.startswith("/")):
        return None
    forms = dict.fromkeys([path, *(unicodedata.normalize(form, path) for form in ("NFC", "NFD"))])
    files = (os.path.normpath((folder or Path()) / form) for form in forms)
    return next((Path(file) for file in files if os.path.isfile(file)), None)  # noqa: PTH113  Path's raises on long names.


class Locations:
    def __init__(self, collection: Collection, photos: Sequence[StoredPhoto]) -> None:
        self.roots = dict(root_folders(collection))
        self._photos = photos
        self._files = {p.id: self.roots[p.root] / p.file for p in photos if p.file and p.root in self.roots}

    def file(self, photo: StoredPhoto) -> Path | None:
        return self._files.get(photo.id)

    def in_a_root(self, path: Path) -> bool:
        return any(path.is_relative_to(folder) for folder in self.roots.values())

    def below(self, folder: Path) -> list[tuple[str, StoredPhoto]]:
        """The photos in or below a folder, each with its path from there."""
        start = os.path.join(folder, "")  # noqa: PTH118  With a slash at its end.
        files = ((str(self.file(photo) or ""), photo) for photo in self._photos)
        return [(file.removeprefix(start), photo) for file, photo in files if file.startswith(start)]

    def photos_at(self, file: Path) -> list[StoredPhoto]:
        return self._by_file.get(_composed(file)) or self._by_file.get(_composed(file.resolve()), [])

    def copies_of(self, file: Path) -> list[StoredPhoto]:
        """The photos that were indexed from the same bytes, wherever that was."""
        try:
            return self._by_digest.get(digest(file), []) if self._by_digest else []
        except OSError:
            return []

    def could_be(self, photo: StoredPhoto, file: Path) -> bool:
        """False if the photo is known to have other bytes. One that was imported without its picture could be any."""
        if _stored_digest(photo):
            return photo in self.copies_of(file)
        own = self.file(photo)
        return own is None or not own.is_file() or filecmp.cmp(own, file, shallow=False)

    @cached_property
    def _by_file(self) -> dict[str, list[StoredPhoto]]:
        found = defaultdict(list)
        for photo in self._photos:
            if file := self.file(photo):
                found[_composed(file)].append(photo)
        return found

    @cached_property
    def _by_digest(self) -> dict[str, list[StoredPhoto]]:
        found = defaultdict(list)
        for photo in self._photos:
            if stored := _stored_digest(photo):
                found[stored].append(photo)
        return found


def _composed(file: Path) -> str:
    return unicodedata.normalize("NFC", str(file))


def _stored_digest(photo: StoredPhoto) -> str:
    """Empty for an imported photo, whose fingerprint is its row's."""
    return split_fingerprint(photo.fingerprint)[1]
