"""Which photo each name in a set of captions means. A name that could mean two photos gets neither."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from indexer.captions import names
from indexer.captions.folders import is_unique_name
from indexer.captions.locating import Locations, PictureFinder
from indexer.captions.names import NameIndex, coco_number, split_name
from indexer.captions.reading import CaptionSet
from store import StoredPhoto

_SAME_FILE = names.EXACT - 1
_Found = tuple[int, list[StoredPhoto]]


@dataclass(frozen=True)
class Assignment:
    """Each photo's names, and the names that are ambiguous. `base` is the folder to which the search was kept."""

    names_of: dict[StoredPhoto, list[str]]
    ambiguous: set[str]
    base: Path | None


def assign_names(
    captions: Mapping[str, Sequence[str]],
    photos: Sequence[StoredPhoto],
    locations: Locations,
    within: Path | None = None,
    by_name: bool = False,
    files: PictureFinder | None = None,
) -> Assignment:
    """`within` is a folder that was just indexed. `by_name` ignores where the captions and the photos lie."""
    matcher = _Matcher(captions, photos, locations, files or PictureFinder(), within, by_name)
    found = {name: matcher.find(name) for name in captions}
    if not by_name:
        found = _without_other_folders(found)
    ambiguous = matcher.doubtful | {name for name, (_, meant) in found.items() if len(meant) > 1}
    claims: dict[StoredPhoto, list[tuple[int, str]]] = defaultdict(list)
    for name, (distance, meant) in found.items():
        if len(meant) == 1:
            claims[meant[0]].append((distance, name))
    names_of = {}
    for photo, claimed in claims.items():
        accepted, tied = _settle(claimed)
        ambiguous.update(tied)
        if accepted:
            names_of[photo] = accepted
    return Assignment(names_of, ambiguous, matcher.base)


class _Matcher:
    """A name that leads to a file means that file. Any other is compared with the paths of the photos below `base`.

    `doubtful` collects the names of files outside the roots that share a photo's name, but not its bytes.
    """

    def __init__(
        self,
        captions: Mapping[str, Sequence[str]],
        photos: Sequence[StoredPhoto],
        locations: Locations,
        files: PictureFinder,
        within: Path | None,
        by_name: bool,
    ) -> None:
        self._locations, self._files, self._by_name = locations, files, by_name
        self._everywhere: NameIndex[StoredPhoto] = NameIndex(any_folder=by_name)
        for photo in photos:
            folder = locations.roots.get(photo.root)
            self._everywhere.add(photo.path, photo, [photo.root, folder.name] if folder else [photo.root])
        self._index = self._everywhere
        self._folder = captions.folder if isinstance(captions, CaptionSet) else None
        self.base: Path | None = None
        self.doubtful: set[str] = set()
        if not by_name:
            self._choose_base(captions, within)

    def find(self, name: str) -> _Found:
        if self._by_name:
            return self._index.closest(name)
        if file := self._files.find(self._folder, name):
            return self._by_file(name, file)
        distance, meant = self._index.closest(name)
        if distance in (names.LENGTHENED, names.OTHER_FOLDERS) and self._names_a_folder_of(meant[0], name):
            return distance, []
        return distance, meant

    def _choose_base(self, captions: Mapping[str, Sequence[str]], within: Path | None) -> None:
        """The deeper of the captions' own folder and `within`, if it holds photos and the names start from it."""
        certain = isinstance(captions, CaptionSet) and captions.from_folder
        folders = [folder for folder in (self._folder, None if certain else within) if folder]
        for folder in sorted(filter(self._locations.is_indexed, folders), key=lambda each: -len(each.parts)):
            if not (below := self._locations.below(folder)):
                continue
            index: NameIndex[StoredPhoto] = NameIndex()
            for path, photo in below:
                is_top = self._locations.roots[photo.root] == folder
                # An imported photo's key need not be its file's name.
                index.add(photo.path if is_top else path, photo, [folder.name, photo.root][: 1 + is_top])
            if certain or not self._starts_higher(captions, index, folder):
                self.base, self._index = folder, index
                return
            if folder == self._folder:
                self._folder = None

    def _starts_higher(self, captions: Iterable[str], index: NameIndex[StoredPhoto], folder: Path) -> bool:
        """Whether some name is a whole path from a root, and none from this folder."""
        for name in captions:
            if len(split_name(name).parts) > 1 and not self._files.find(folder, name):
                (distance, meant), (local_distance, local) = self._everywhere.closest(name), index.closest(name)
                if meant and distance <= names.RESPELLED and (not local or local_distance > distance):
                    return True
        return False

    def _by_file(self, name: str, file: Path) -> _Found:
        locations = self._locations
        distance, named = self._index.closest(name)
        if there := locations.photos_at(file):
            # The name fits one photo beside the captions, and another in the folder that was indexed.
            rivals = named if self.base not in (None, self._folder) and distance == names.EXACT else []
            return _SAME_FILE, list(dict.fromkeys([*there, *rivals]))
        # The file's own folders tell like-named photos apart, where the photos' paths have them too.
        whole_distance, by_whole_path = self._everywhere.closest(str(file))
        if by_whole_path not in ([], named) and whole_distance <= names.LENGTHENED:
            distance, named = whole_distance, by_whole_path
        if copies := locations.copies_of(file):
            return _SAME_FILE, [photo for photo in named if photo in copies] or copies
        if coco_number(str(file)) is not None:
            return distance, named  # A COCO photo keeps its id at any size.
        possible = [photo for photo in named if locations.could_be(photo, file)]
        if named and not possible and not locations.is_indexed(file):
            self.doubtful.add(name)
        return distance, possible

    def _names_a_folder_of(self, photo: StoredPhoto, name: str) -> bool:
        """Whether the name's folder exists beside the photos, so that it means a file there that is not indexed."""
        top, folder = self.base or self._locations.roots.get(photo.root), name.replace("\\", "/").rpartition("/")[0]
        relative = top is not None and not split_name(name).from_elsewhere and ".." not in folder.split("/")
        return relative and os.path.isdir(f"{top}/{folder}")  # noqa: PTH112  Path's raises on long names.


def _without_other_folders(found: dict[str, _Found]) -> dict[str, _Found]:
    """Captions that call a folder by its own name elsewhere mean another folder when they use another name."""

    def folder_of(name: str, photo: StoredPhoto) -> tuple[str, str, bool]:
        return photo.root, photo.path.rpartition("/")[0], split_name(name).from_elsewhere

    loose = [
        name
        for name, (distance, meant) in found.items()
        if distance == names.OTHER_FOLDERS and len(meant) == 1 and not is_unique_name(split_name(name).stem)
    ]
    if not loose:
        return found
    named = {folder_of(n, meant[0]) for n, (far, meant) in found.items() if len(meant) == 1 and far < names.COCO_ID}
    return found | {name: (names.OTHER_FOLDERS, []) for name in loose if folder_of(name, found[name][1][0]) in named}


def _settle(claims: list[tuple[int, str]]) -> tuple[list[str], list[str]]:
    """Of the names that lead to one photo: those that mean it, and those that tie, like a/1.jpg and b/1.jpg."""
    best, first = min(claims)
    closest = [name for distance, name in claims if distance == best]
    number = coco_number(first)

    def same(name: str) -> bool:
        return split_name(name) == split_name(first) or (number is not None and coco_number(name) == number)

    if best != _SAME_FILE and not all(map(same, closest)):
        return [], closest
    return [name for distance, name in claims if distance == best or same(name)], []
