"""Where the photos lie on disk, so that a caption beside a file goes to that file's photo."""

import filecmp
import os
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

from indexer.captions.names import is_picture, split_name
from indexer.sources.files import digest, root_folders, split_fingerprint
from store import Collection, StoredPhoto
from store.files import is_url


class PictureFinder:
    """Follows names to the picture files that they lead to. Each folder is listed once.

    Without `opens`, no name leads anywhere.
    """

    def __init__(self, opens: bool = True) -> None:
        self._opens, self._listed = opens, cache(_pictures_by_stem)

    def find(self, start: Path | None, name: str) -> Path | None:
        """The file's name may differ in letter case or Unicode form, or lack its suffix.

        Without `start`, only an absolute name leads anywhere.
        """
        parent, slash, file = name.replace("\\", "/").rpartition("/")
        if not self._opens or is_url(name) or (start is None and not name.startswith("/")):
            return None
        wanted = split_name(file)
        for spelling in dict.fromkeys([parent, *(unicodedata.normalize(form, parent) for form in ("NFC", "NFD"))]):
            folder, by_stem = self._listed(start or Path(), spelling + slash)
            files = [each for each in by_stem.get(wanted.stem, ()) if wanted.suffix in ("", split_name(each).suffix)]
            if file in files or len(files) == 1:
                return folder / (file if file in files else files[0])
        return None


class Locations:
    """A photo in a linked folder lies in two places: under its root, and where the link leads."""

    def __init__(self, collection: Collection, photos: Sequence[StoredPhoto]) -> None:
        self.roots = dict(root_folders(collection))
        self._photos, self._tops = photos, set(self.roots.values())
        self._places: dict[int, list[str]] = {}
        spellings = cache(self._spellings)
        for photo in photos:
            if photo.file and photo.root in self.roots:
                folder, _, file = photo.file.rpartition("/")
                self._places[photo.id] = [f"{each}/{file}" for each in spellings(photo.root, folder)]

    def is_indexed(self, path: Path) -> bool:
        """Whether it lies in a root, or in a folder to which a root links."""
        return not self._tops.isdisjoint([path, *path.parents])

    def below(self, folder: Path) -> list[tuple[str, StoredPhoto]]:
        """The photos in or below a folder, each with its path from there."""
        start, found = f"{folder}/", []
        for photo in self._photos:
            if place := next((each for each in self._places.get(photo.id, ()) if each.startswith(start)), None):
                found.append((place.removeprefix(start), photo))
        return found

    def photos_at(self, file: Path) -> list[StoredPhoto]:
        return self._by_place.get(str(file)) or self._by_place.get(str(file.resolve()), [])

    def copies_of(self, file: Path) -> list[StoredPhoto]:
        """The photos that were indexed from the same bytes, wherever that was."""
        return self._by_digest.get(digest(str(file)) or "", []) if self._by_digest else []

    def could_be(self, photo: StoredPhoto, file: Path) -> bool:
        """For a file that is none of `copies_of`. A photo that was imported without its picture could be any file."""
        if _stored_digest(photo):
            return False
        own = [place for place in self._places.get(photo.id, ()) if Path(place).is_file()]
        return not own or filecmp.cmp(own[0], file, shallow=False)

    def _spellings(self, root: str, relative: str) -> list[Path]:
        folder = self.roots[root] / relative
        self._tops.update(each.resolve() for each in (folder, *folder.parents) if each.is_symlink())
        return list(dict.fromkeys([folder, folder.resolve()]))

    @cached_property
    def _by_place(self) -> dict[str, list[StoredPhoto]]:
        found = defaultdict(list)
        for photo in self._photos:
            for place in self._places.get(photo.id, ()):
                found[place].append(photo)
        return found

    @cached_property
    def _by_digest(self) -> dict[str, list[StoredPhoto]]:
        found = defaultdict(list)
        for photo in self._photos:
            if stored := _stored_digest(photo):
                found[stored].append(photo)
        return found


def _pictures_by_stem(start: Path, relative: str) -> tuple[Path, dict[str, list[str]]]:
    """The folder's real path, and its pictures. It has none if it does not exist."""
    found = defaultdict(list)
    try:
        folder = (start / relative).resolve()
        with os.scandir(folder) as entries:
            for entry in entries:
                if is_picture(entry.name) and entry.is_file():
                    found[split_name(entry.name).stem].append(entry.name)
    except (OSError, ValueError, RuntimeError):  # The last is Python's error for a loop of links.
        return start, {}
    return folder, found


def _stored_digest(photo: StoredPhoto) -> str:
    """Empty for an imported photo, whose fingerprint is its row's."""
    return split_fingerprint(photo.fingerprint)[1]
