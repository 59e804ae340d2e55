"""Recognising the files of photos that were excluded, or that are expected back.

A photo is known by its bytes, then by its pixels, then by its name. In doubt, it stays out.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache

from indexer.library.catalog import Digests, is_within
from indexer.library.roots import Folders, name_of
from indexer.sources.base import FileState
from indexer.sources.files import pixels_of, size_in, split_fingerprint, storage_of
from store.files import is_url
from store.machine.devices import usable_cpus
from store.records import Exclusion, Name, normal_form

_NOWHERE = "/dev/null"


class Replaced(Exclusion):
    """A photo that seemed to be edited. If its bytes turn up under another name, it has moved instead."""


@dataclass
class Verdicts:
    """`out` and `back` hold files. `learned` are the exclusions that are new or know more than before."""

    out: set[str] = field(default_factory=set)
    back: dict[str, Exclusion] = field(default_factory=dict)
    learned: list[Exclusion] = field(default_factory=list)


class Exclusions:
    """Places are compared as whole paths, since roots can lie inside one another."""

    def __init__(self, records: Sequence[Exclusion], folders: Folders) -> None:
        self._roots = folders
        self._folders: dict[str, Exclusion] = {}
        self._by_content: dict[str, list[Exclusion]] = defaultdict(list)
        self._by_place: dict[str, list[Exclusion]] = defaultdict(list)
        self._photos = sorted((each for each in records if not each.is_folder), key=lambda each: each.readmitted)
        for each in records:
            if each.is_folder:
                self._folders |= dict.fromkeys(map(self.place, each.names), each)
        for each in self._photos:
            for content in filter(None, _contents(each)):
                self._by_content[content].append(each)
            for place in () if isinstance(each, Replaced) else map(self.place, each.names):
                self._by_place[place].append(each)

    def __bool__(self) -> bool:
        return bool(self._photos or self._folders)

    def place(self, name: Name) -> str:
        """A root without pictures gets a folder that no file can have."""
        root, path = name
        place = os.path.join(self._roots.get(root, f"{_NOWHERE}/{root}"), path)
        return normal_form(place.removesuffix("/").removesuffix("/.") if is_url(place) else os.path.normpath(place))

    def folder_of(self, place: str) -> Exclusion | None:
        """The deepest excluded folder that holds it."""
        while self._folders and place != (place := os.path.dirname(place)):
            if place in self._folders:
                return self._folders[place]
        return None

    def is_entering(self, old: Name, new: Name) -> bool:
        """Whether a photo moves into an excluded folder. One that was asked back may move about in it."""
        return self.folder_of(self.place(new)) not in (None, self.folder_of(self.place(old)))

    def has_content(self, digest: str) -> bool:
        return any(not each.readmitted for each in self._by_content.get(digest, ()))

    def named(self, name: Name) -> Exclusion | None:
        """What decides on a photo that is known only by its name: its own record, or else its folder's."""
        place = self.place(name)
        own = (each for each in self._by_place.get(place, ()) if self.place(each.name) == place)
        return next(own, None) or self.folder_of(place)

    def judge(
        self, new: Mapping[str, FileState], changed: Mapping[str, FileState], stored: Collection[str], digests: Digests
    ) -> Verdicts:
        """`new` files are no stored photo's, and `changed` ones have a stored photo's name, but other bytes."""
        files, pixels = {**new, **changed}, cache(pixels_of)
        with ThreadPoolExecutor(usable_cpus()) as pool:
            sizes = {size_in(split_fingerprint(each.fingerprint)[0]) for each in self._photos}
            thorough = any(each.contents for each in self._photos)

            def by_content(file: str) -> Exclusion | None:
                if known := self._unchanged(file, files[file]):
                    return known
                if not (thorough or files[file].size in sizes):
                    return None
                same = self._with_content(digests(file), file)
                return same or (self._with_content(pixels(file), file) if thorough else None)

            found = {file: each for file, each in zip(files, pool.map(by_content, files), strict=True) if each}
        seen, verdicts = set(found.values()), Verdicts()
        sightings: dict[Exclusion, list[str]] = defaultdict(list)
        self._follow_folders(found, new, stored, verdicts)
        for file in files:
            place, each = normal_form(file), found.get(file)
            if each is None and file in new:
                each = next((one for one in self._by_place.get(place, ()) if one not in seen), None)
            if each and not each.readmitted:
                verdicts.out.add(file)
                sightings[each].append(file)
            elif each and self._may_return(each, place):
                verdicts.back[file] = each
            elif (each or file in new) and self.folder_of(place):
                verdicts.out.add(file)
                arrival = Exclusion(*name_of(file, self._roots), captions=each.captions if each else ())
                sightings[arrival].append(file)
            elif file in new and (own := self.named(name_of(file, self._roots))) and not own.readmitted:
                verdicts.out.add(file)  # Its photo is elsewhere, but this may be an edit that was saved beside it.
        for each, places in sightings.items():
            contents = [
                content
                for file in places
                if not (each.contents and self._unchanged(file, files[file]))
                for content in (digests(file), pixels(file))
            ]
            learned = replace(
                each,
                seen=tuple((*name_of(file, self._roots), files[file].stamp) for file in sorted(places)),
                contents=tuple(dict.fromkeys(filter(None, (*each.contents, *contents)))),
            )
            if learned != each:
                verdicts.learned.append(learned)
        return verdicts

    def _unchanged(self, file: str, state: FileState) -> Exclusion | None:
        """The excluded photo that was seen in this very file, which therefore need not be read."""
        for each in self._by_place.get(place := normal_form(file), ()):
            if any(stamp == state.stamp and self.place((root, path)) == place for root, path, stamp in each.seen):
                return each
        return None

    def _with_content(self, content: str | None, file: str) -> Exclusion | None:
        """Of identical copies, the one that had this name."""
        alike, place = self._by_content.get(content or "", []), normal_form(file)
        each = next((one for one in alike if self.place(one.name) == place), alike[0] if alike else None)
        return None if isinstance(each, Replaced) and self.place(each.name) == place else each

    def _may_return(self, photo: Exclusion, place: str) -> bool:
        """It was asked back from the folders where it was known, and from no other."""
        folder = self.folder_of(place)
        return folder is None or any(self.folder_of(self.place(name)) == folder for name in photo.names)

    def _follow_folders(
        self, found: Mapping[str, Exclusion], new: Collection[str], stored: Collection[str], verdicts: Verdicts
    ) -> None:
        """An excluded folder that is gone has been renamed, if its photos make up half of a folder that is new."""
        for place, folder in list(self._folders.items()):
            if storage_of(place).shows_files(place):
                continue
            for renamed, photos in Counter(self._new_places(place, found)).most_common(1):
                known = renamed in self._folders or any(is_within(root, renamed) for root in self._roots.values())
                if known or any(is_within(file, renamed) for file in stored):
                    continue
                if 2 * photos >= sum(is_within(file, renamed) for file in new):
                    root, path = name_of(renamed, self._roots)
                    self._folders[renamed] = replace(folder, seen=(*folder.seen, (root, f"{path}/", "")))
                    verdicts.learned.append(self._folders[renamed])

    def _new_places(self, folder: str, found: Mapping[str, Exclusion]) -> Iterator[str]:
        """For each of its photos, the folder under which it now has the same path."""
        for file, each in found.items():
            for before in map(self.place, each.names):
                if is_within(before, folder) and (now := normal_form(file)).endswith(tail := before[len(folder) :]):
                    yield now.removesuffix(tail)
                    break


def _contents(photo: Exclusion) -> Sequence[str]:
    return list(dict.fromkeys((split_fingerprint(photo.fingerprint)[1], *photo.contents)))
