"""Finding the stored photo that each file is: first by its bytes, then by its name."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from indexer.library.catalog import Digests, Entry, is_within
from indexer.library.pairing import Copy, pair_copies, spelling
from indexer.library.roots import Folders
from indexer.sources.base import EMPTY, FileState, Place
from indexer.sources.files import state_of, storage_of
from store.records import normal_form


@dataclass(frozen=True)
class Matches:
    """`files` has one path for each file. `photos` gives the stored photo of those that have one.

    `changed` are the files whose bytes differ from their photo's. Of the photos that no file is, the `overwritten`
    have lost their name to one that moved, and the `missing` have no file, with the place that hides it if it is away.
    """

    files: dict[str, FileState]
    photos: dict[str, Entry]
    changed: set[str]
    overwritten: list[Entry]
    missing: dict[Entry, Place | None]

    def disown(self, file: str) -> None:
        """A changed file is no edit of its photo, but another photo that has overwritten it."""
        self.changed.remove(file)
        self.overwritten.append(self.photos.pop(file))


def match_files(
    entries: Sequence[Entry], folders: Folders, files: Mapping[str, FileState], target: str, digests: Digests
) -> Matches:
    """Only photos under `target` count as missing, but one from anywhere can have moved to a file."""
    return _Matcher(entries, folders, files, digests).match(target)


class _Matcher:
    def __init__(
        self, entries: Sequence[Entry], folders: Folders, files: Mapping[str, FileState], digests: Digests
    ) -> None:
        self._files, self._digests = dict(files), digests
        self._absences = {root: storage_of(folder).absences(folder) for root, folder in folders.items()}
        self._file_of = {entry: os.path.join(folders[entry.root], entry.file) for entry in entries}
        # An imported photo is named by its key, and its picture is only linked to it.
        self._named = {file: entry for entry, file in self._file_of.items() if entry.path == entry.file}
        versions = Counter(stamp for stamp, _ in {(entry.stamp, entry.digest) for entry in entries})
        self._shared_stamps = {stamp for stamp, count in versions.items() if count > 1}

    def match(self, target: str) -> Matches:
        self._keep_one_path_per_file(target)
        named = {file: self._named[file] for file in self._files if file in self._named}
        photos = {file: entry for file, entry in named.items() if self._has_bytes(entry, file, self._files[file])}
        photos |= self._moved_photos(photos)
        same_bytes, found = set(photos), set(photos.values())
        photos |= {file: entry for file, entry in named.items() if file not in photos and entry not in found}
        overwritten = [entry for file, entry in named.items() if photos.get(file) is not entry and entry not in found]
        found |= set(named.values())
        missing = {
            entry: self._away(entry)
            for entry, file in self._file_of.items()
            if entry not in found and file not in self._files and is_within(file, target) and not state_of(file)
        }
        for file, entry in self._moved_and_changed(photos, missing).items():
            photos[file] = entry
            del missing[entry]
        return Matches(self._files, photos, photos.keys() - same_bytes, overwritten, missing)

    def _keep_one_path_per_file(self, target: str) -> None:
        """Of several paths to one file, keep the one that it is stored under, or else the first."""
        unknown = {file: state for file, state in self._files.items() if file not in self._named}
        first_path = {state.identity: file for file, state in reversed(unknown.items()) if state.identity}
        names, stamps = set(map(os.path.basename, unknown)), {state.stamp for state in unknown.values()}
        for file, entry in list(self._named.items()) if first_path else ():
            # Other drives are slow to ask, so only the likely ones of their photos are looked at.
            likely = is_within(file, target) or entry.stamp in stamps or os.path.basename(file) in names
            if file not in self._files and likely and (state := state_of(file)) and state.identity in first_path:
                listed = first_path[state.identity]
                if spelling(listed) == spelling(file):  # Renamed, on a file system that still answers to the old name.
                    self._named[listed] = self._named.pop(file)
                else:
                    self._files[file] = state
        seen = {state.identity for file, state in self._files.items() if file in self._named}
        for file, state in unknown.items():
            if state.identity and state.identity in seen and file not in self._named:
                del self._files[file]
            seen.add(state.identity)

    def _has_bytes(self, entry: Entry, file: str, state: FileState) -> bool:
        """A stamp that two different photos share would not show that their names were swapped."""
        if state.stamp == entry.stamp and entry.stamp not in self._shared_stamps:
            return True
        return state.size == entry.size and self._digests(file) == entry.digest

    def _moved_photos(self, in_place: Mapping[str, Entry]) -> dict[str, Entry]:
        settled = set(in_place.values())
        by_digest: dict[str | None, dict[str, Entry]] = defaultdict(dict)
        for entry in self._named.values():
            if entry.digest and entry not in settled:
                by_digest[entry.digest][self._file_of[entry]] = entry
        sizes = {entry.size for copies in by_digest.values() for entry in copies.values()}
        arrivals: dict[str | None, list[Copy]] = defaultdict(list)
        for file, state in self._files.items():
            if file not in in_place and state.size in sizes and (digest := self._digests(file)) in by_digest:
                arrivals[digest].append(Copy(file, state.stamp))
        moved: dict[str, Entry] = {}
        for digest, copies in arrivals.items():
            left = [Copy(file, entry.stamp) for file, entry in by_digest[digest].items() if self._has_left(entry)]
            moved |= {file: by_digest[digest][before] for file, before in pair_copies(left, copies).items()}
        return self._without_copies_of_photos_away(moved)

    def _has_left(self, entry: Entry) -> bool:
        state = state_of(self._file_of[entry])
        return state is None or not self._has_bytes(entry, self._file_of[entry], state)

    def _without_copies_of_photos_away(self, moved: dict[str, Entry]) -> dict[str, Entry]:
        """A few photos of an unplugged drive that turn up elsewhere are copies. Most of a folder's is a move."""
        stored = Counter(map(os.path.dirname, self._file_of.values()))
        found = Counter(os.path.dirname(self._file_of[entry]) for entry in moved.values())

        def has_moved(file: str, entry: Entry) -> bool:
            folder = os.path.dirname(self._file_of[entry])
            if 2 * found[folder] > stored[folder] or (place := self._away(entry)) is None:
                return True
            return place.reason == EMPTY and self._files[file].stamp == entry.stamp

        return {file: entry for file, entry in moved.items() if has_moved(file, entry)}

    def _moved_and_changed(
        self, photos: Mapping[str, Entry], missing: Mapping[Entry, Place | None]
    ) -> dict[str, Entry]:
        """Photos with new bytes that kept their name, in another Unicode form or in a folder that was renamed."""
        renamed: dict[str, set[str]] = defaultdict(set)
        for file, entry in photos.items() if missing else ():
            renamed[os.path.dirname(self._file_of[entry])].add(os.path.dirname(file))
        unknown = {normal_form(file): file for file in self._files if file not in photos}
        found, is_gone = {}, cache(_is_gone)
        for entry in missing:
            folder, name = os.path.split(self._file_of[entry])
            if len(renamed[folder]) == 1 and is_gone(folder):
                (folder,) = renamed[folder]
            if entry.digest and (file := unknown.pop(normal_form(os.path.join(folder, name)), "")):
                found[file] = entry
        return found

    def _away(self, entry: Entry) -> Place | None:
        return self._absences[entry.root](self._file_of[entry])


def _is_gone(folder: str) -> bool:
    return not (storage_of(folder).shows_files(folder) or os.path.lexists(folder))
