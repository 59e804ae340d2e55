"""What a run of `index` will do, worked out before anything is written or a model is loaded."""

import os
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath

from indexer.library.catalog import Digests, Entry, entries_of, is_within, size_in
from indexer.library.matching import Matches, match_files
from indexer.library.roots import Folders, find_moved_roots, name_of, owner_of, resolve_target
from indexer.sources.base import EMPTY, FileState, Listing, Place
from indexer.sources.files import (
    Skipped,
    Source,
    digest,
    printable,
    root_folders,
    split_fingerprint,
    state_of,
    storage_of,
)
from store import Collection
from store.errors import InvalidInputError
from store.records import Name, normal_form
from store.roots import as_stored, root_name


@dataclass(frozen=True)
class Update:
    """A stored photo's name and fingerprint from now on."""

    id: int
    name: Name
    fingerprint: str


@dataclass
class Plan:
    """`folders` are all the roots after the run, and `placed_roots` those of them that are new or have moved.

    `moves` includes the renaming of overwritten photos, which `moved` does not count. `gone` gives each photo
    whose file was deleted the id of an identical copy that stays, if there is one.
    """

    root: str
    folders: dict[str, str]
    placed_roots: list[str]
    sources: list[Source] = field(default_factory=list)
    moves: list[Update] = field(default_factory=list)
    redated: list[Update] = field(default_factory=list)
    gone: dict[int, int | None] = field(default_factory=dict)
    away: Counter[Place] = field(default_factory=Counter)
    skipped: list[Skipped] = field(default_factory=list)
    moved: int = 0
    unchanged: int = 0
    excluded: int = 0
    other_files: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class Scan:
    """A folder or photo, and the files that were found there for the collection in `directory`."""

    directory: Path
    target: str
    listing: Listing


def scan_folder(directory: Path, target: Path) -> Scan:
    folders: Folders = {}
    if Collection.exists(directory):
        with Collection(directory) as collection:
            folders = _folders_of(collection)
    path = os.path.abspath(resolve_target(target, folders))
    return Scan(directory, path, storage_of(path).list_files(path, directory))


def plan_folder(
    collection: Collection | None, scan: Scan, root: str | None = None, prune: bool = False, redo: bool = False
) -> Plan:
    """`collection` is None where there is none yet."""
    target, files, digests = scan.target, scan.listing.files, cache(digest)
    folders = _folders_of(collection) if collection else {}
    root = root and as_stored(folders, root)
    entries = [entry for entry in entries_of(collection.photos()) if entry.root in folders] if collection else []
    moved_roots = {
        name: folder
        for name, folder in find_moved_roots(entries, folders, files, digests).items()
        if root in (None, name) or not is_within(target, folder)
    }
    plan = _with_root(collection, scan, folders | moved_roots, list(moved_roots), root)
    plan.other_files = scan.listing.other_files
    plan.skipped = [Skipped(_shown(file, plan.folders), reason) for file, reason in scan.listing.faults.items()]
    plan.skipped += [
        Skipped(_shown(file, plan.folders), "its name is not UTF-8; rename it")
        for file in files
        if not _is_storable(file, plan.folders)
    ]
    files = {file: state for file, state in files.items() if _is_storable(file, plan.folders)}
    matches = match_files(entries, plan.folders, files, target, digests)
    lost = [*matches.overwritten, *(entry for entry, place in matches.missing.items() if not place)]
    if prune and (others := _files_elsewhere(scan, plan.folders, {entry.size for entry in lost})):
        matches = match_files(entries, plan.folders, others | files, target, digests)
    exclusions = _Exclusions(collection, digests)
    for file, state in matches.files.items():
        if file in matches.photos or is_within(file, target):
            _plan_file(plan, file, state, matches, exclusions, redo and is_within(file, target))
    if collection:
        _plan_losses(plan, collection, entries, matches)
    return plan


def _folders_of(collection: Collection) -> dict[str, str]:
    return {root: str(folder) for root, folder in root_folders(collection)}


def _with_root(
    collection: Collection | None, scan: Scan, folders: dict[str, str], placed: list[str], name: str | None
) -> Plan:
    """A folder inside a known root belongs to that root, so that no photo is stored twice."""
    folder = os.path.dirname(scan.target) if state_of(scan.target) else scan.target
    if owner := owner_of(folder, folders):
        if name not in (None, owner):
            raise InvalidInputError(f"{folder} is already part of the root '{owner}'. Leave out --root.")
        return Plan(owner, folders, placed)
    name = root_name(collection.manifest.roots if collection else {}, scan.directory, Path(folder), name)
    return Plan(name, folders | {name: folder}, [*placed, name])


def _shown(file: str, folders: Folders) -> str:
    return printable(name_of(file, folders)[1] or file)


def _is_storable(file: str, folders: Folders) -> bool:
    return file.isascii() or printable(path := name_of(file, folders)[1]) == path


def _files_elsewhere(scan: Scan, folders: Folders, sizes: set[int]) -> dict[str, FileState]:
    """Files of these sizes in the rest of the library, to which photos that seem deleted may have moved."""
    others = (folder for folder in folders.values() if sizes and not is_within(folder, scan.target))
    return {
        file: state
        for folder in others
        for file, state in storage_of(folder).list_files(folder, scan.directory).files.items()
        if state.size in sizes and not is_within(file, scan.target) and _is_storable(file, folders)
    }


class _Exclusions:
    """A photo that was removed for good stays out under its name, and under any other by its bytes."""

    def __init__(self, collection: Collection | None, digests: Digests) -> None:
        excluded = collection.excluded() if collection else []
        self._names = {(each.root, normal_form(each.path)) for each in excluded}
        self._sizes = {size_in(split_fingerprint(each.fingerprint)[0]) for each in excluded}
        self._contents = {split_fingerprint(each.fingerprint)[1] for each in excluded}
        self._digests = digests

    def cover(self, name: Name, file: str, size: int) -> bool:
        by_name = (name[0], normal_form(name[1])) in self._names
        return by_name or (size in self._sizes and self._digests(file) in self._contents)


def _plan_file(plan: Plan, file: str, state: FileState, matches: Matches, exclusions: _Exclusions, redo: bool) -> None:
    entry = matches.photos.get(file)
    stays = entry is not None and os.path.join(plan.folders[entry.root], entry.file) == file
    name = entry.name if entry and stays else name_of(file, plan.folders)
    if entry is None:
        if exclusions.cover(name, file, state.size):
            plan.excluded += 1
        else:
            plan.sources.append(Source(*name, file))
        return
    # A changed photo keeps its old fingerprint until it has been detected again.
    stamp = entry.stamp if file in matches.changed else state.stamp
    if not stays:
        plan.moves.append(Update(entry.id, name, stamp + entry.digest))
    elif stamp != entry.stamp:
        plan.redated.append(Update(entry.id, name, stamp + entry.digest))
    if redo or file in matches.changed:
        plan.sources.append(Source(*name, file))
    elif stays and entry.root not in plan.placed_roots:
        plan.unchanged += 1
    else:
        plan.moved += 1


def _plan_losses(plan: Plan, collection: Collection, entries: list[Entry], matches: Matches) -> None:
    gone = list(matches.overwritten)
    for entry in matches.overwritten:
        path = PurePosixPath(entry.path)
        name = entry.root, str(path.with_stem(f"{path.stem} (overwritten {entry.id})"))
        plan.moves.append(Update(entry.id, name, entry.stamp + entry.digest))
    hidden = Counter(matches.missing.values())
    for entry, place in matches.missing.items():
        if place is None or (hidden[place] == 1 and _was_emptied(collection, plan.folders, entry, place)):
            gone.append(entry)
        else:
            plan.away[place] += 1
    leaving = {*gone, *(matches.photos[file] for file in matches.changed)}
    copies = {entry.digest: entry.id for entry in reversed(entries) if entry.digest and entry not in leaving}
    plan.gone = {entry.id: copies.get(entry.digest) for entry in gone}


def _was_emptied(collection: Collection, folders: Folders, only_photo: Entry, place: Place) -> bool:
    """An empty folder is taken at its word when all that there is to lose is one photo without captions."""
    folder = os.path.dirname(os.path.join(folders[only_photo.root], only_photo.file))
    if place != Place(folder, EMPTY) or folder == folders[only_photo.root] or os.path.islink(folder):
        return False
    photo = collection.photo(only_photo.id)
    return photo is None or not collection.captions(photo)
