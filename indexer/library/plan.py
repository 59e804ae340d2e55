"""What a run of `index` will do, worked out before anything is written or a model is loaded."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath

from indexer.library.catalog import Digests, Entry, entries_of, is_within
from indexer.library.dating import Dating, Sidecars
from indexer.library.exclusions import Exclusions, Verdicts
from indexer.library.matching import Matches, match_files
from indexer.library.roots import Folders, find_moved_roots, name_of, owner_of, resolve_target
from indexer.pictures.formats import is_video
from indexer.sources.base import EMPTY, FileState, Listing, Place
from indexer.sources.files import (
    Skipped,
    Source,
    as_location,
    digest,
    printable,
    state_of,
    storage_of,
)
from store import Collection
from store.errors import InvalidInputError
from store.files import is_url
from store.records import Exclusion, Name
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
    whose file was deleted the id of an identical copy that stays, if there is one. The `superseded` are those of them
    that were overwritten and have such a copy. `edited` photos are among the `sources`, and the `excluding` have moved
    into an excluded folder. `datings` is for the sources, and `dating` for stored photos whose sidecars have changed.
    `videos` are sources too, each with its seconds once those are read.
    """

    root: str
    folders: dict[str, str]
    placed_roots: list[str]
    sources: list[Source] = field(default_factory=list)
    videos: dict[Source, float] = field(default_factory=dict)
    redo: bool = False
    videos_left_out: int = 0
    moves: list[Update] = field(default_factory=list)
    restamped: list[Update] = field(default_factory=list)
    gone: dict[int, int | None] = field(default_factory=dict)
    superseded: dict[int, int | None] = field(default_factory=dict)
    edited: list[int] = field(default_factory=list)
    excluding: list[Name] = field(default_factory=list)
    returning: dict[Name, Exclusion] = field(default_factory=dict)
    exclusions: list[Exclusion] = field(default_factory=list)
    learned: list[Exclusion] = field(default_factory=list)
    datings: dict[Name, Dating] = field(default_factory=dict)
    dating: dict[int, Dating] = field(default_factory=dict)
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


def scan_folder(directory: Path, target: str | Path) -> Scan:
    folders: Folders = {}
    if Collection.exists(directory):
        with Collection(directory) as collection:
            folders = _folders_of(collection)
    place = as_location(target)
    path = place if isinstance(place, str) else os.path.abspath(resolve_target(place, folders))
    return Scan(directory, path, storage_of(path).list_files(path, directory))


def plan_folder(
    collection: Collection | None,
    scan: Scan,
    root: str | None = None,
    prune: bool = False,
    redo: bool = False,
    expected: Sequence[Exclusion] = (),
    videos: bool = True,
) -> Plan:
    """`collection` is None where there is none yet. `expected` are photos that may return, besides the readmitted.

    Without `videos`, the stored ones are still followed, but none is read.
    """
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
    for file in [] if videos else [file for file in matches.files if is_video(file) and file not in matches.photos]:
        del matches.files[file]
        plan.videos_left_out += is_within(file, target)
    plan.exclusions = collection.excluded(readmitted=True) if collection else []
    exclusions = Exclusions([*plan.exclusions, *expected], plan.folders)
    verdicts = _judge(exclusions, matches, target, digests) if exclusions else Verdicts()
    if collection:
        _disown_copies(collection, entries, matches, digests)
    plan.learned, plan.excluded = verdicts.learned, len(verdicts.out)
    sidecars, read = Sidecars(scan.listing.sidecars), set[str | None]()
    for file, state in matches.files.items():
        if file in verdicts.out or not (file in matches.photos or is_within(file, target)):
            continue
        dating = sidecars.dating(file) if file in scan.listing.files else None
        read.update((dating.xmp, dating.takeout) if dating else ())
        name = _plan_file(plan, file, state, matches, exclusions, dating, redo and is_within(file, target))
        if file in verdicts.back:
            plan.returning[name] = verdicts.back[file]
    plan.redo = redo
    if not videos:
        plan.videos_left_out, plan.videos = plan.videos_left_out + len(plan.videos), {}
    plan.other_files = scan.listing.other_files - Counter(os.path.splitext(file)[1].lower() for file in read if file)
    if collection:
        _plan_losses(plan, collection, entries, matches)
    return plan


def _folders_of(collection: Collection) -> dict[str, str]:
    places = {root: collection.root_location(root) for root in collection.manifest.roots}
    return {root: place if is_url(place) else os.path.realpath(place) for root, place in places.items() if place}


def _with_root(
    collection: Collection | None, scan: Scan, folders: dict[str, str], placed: list[str], name: str | None
) -> Plan:
    """A folder inside a known root belongs to that root, so that no photo is stored twice."""
    folder = os.path.dirname(scan.target) if state_of(scan.target) else scan.target
    if owner := owner_of(folder, folders):
        if name not in (None, owner):
            raise InvalidInputError(f"{folder} is already part of the root '{owner}'. Leave out --root.")
        return Plan(owner, folders, placed)
    name = root_name(collection.manifest.roots if collection else {}, scan.directory, folder, name)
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


def _judge(exclusions: Exclusions, matches: Matches, target: str, digests: Digests) -> Verdicts:
    """A stored copy of an excluded photo was left in on purpose, so it may be edited like any other."""
    files, photos = matches.files, matches.photos
    new = {file: state for file, state in files.items() if file not in photos and is_within(file, target)}
    changed = {file: files[file] for file in matches.changed if not exclusions.has_content(photos[file].digest)}
    verdicts = exclusions.judge(new, changed, photos.keys(), digests)
    for file in changed.keys() & {*verdicts.out, *verdicts.back}:
        matches.disown(file)
    return verdicts


def _disown_copies(collection: Collection, entries: list[Entry], matches: Matches, digests: Digests) -> None:
    """A file with the bytes of a photo that has other captions is no edit. It may be the first half of a swap."""
    sizes = {matches.files[file].size for file in matches.changed}
    alike = {entry.digest: entry for entry in entries if entry.size in sizes} if sizes else {}

    def captions(entry: Entry) -> set[str]:
        return set(collection.captions(photo)) if (photo := collection.photo(entry.id)) else set()

    for file in sorted(matches.changed) if alike else ():
        if (other := alike.get(digests(file) or "")) and captions(other) - captions(matches.photos[file]):
            matches.disown(file)


def _plan_file(
    plan: Plan, file: str, state: FileState, matches: Matches, exclusions: Exclusions, dating: Dating | None, redo: bool
) -> Name:
    entry = matches.photos.get(file)
    stays = entry is not None and os.path.join(plan.folders[entry.root], entry.file) == file
    name = entry.name if entry and stays else name_of(file, plan.folders)
    if entry and not stays and exclusions.is_entering(entry.name, name):
        plan.moves.append(Update(entry.id, name, entry.stamp + entry.digest))
        plan.excluding.append(name)
        plan.excluded += 1
        return name
    if entry is None or redo or file in matches.changed or entry.unfinished:
        if is_video(file):
            plan.videos[Source(*name, file)] = 0
        else:
            plan.sources.append(Source(*name, file))
        if dating and dating.stamp:
            plan.datings[name] = dating
    elif dating and dating.stamp != entry.dating:
        plan.dating[entry.id] = dating
    if entry is None:
        return name
    # A changed photo keeps its old fingerprint until it has been detected again.
    stamp = entry.stamp if file in matches.changed else state.stamp
    if not stays:
        plan.moves.append(Update(entry.id, name, stamp + entry.digest))
    elif stamp != entry.stamp:
        plan.restamped.append(Update(entry.id, name, stamp + entry.digest))
    if file in matches.changed:
        plan.edited.append(entry.id)
    elif not redo and stays and entry.root not in plan.placed_roots:
        plan.unchanged += not entry.unfinished
    elif not redo:
        plan.moved += 1
    return name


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
    present = {entry.id for entry in matches.photos.values()}
    plan.superseded = {entry.id: plan.gone[entry.id] for entry in matches.overwritten if plan.gone[entry.id] in present}


def _was_emptied(collection: Collection, folders: Folders, only_photo: Entry, place: Place) -> bool:
    """An empty folder is taken at its word when all that there is to lose is one photo without captions."""
    folder = os.path.dirname(os.path.join(folders[only_photo.root], only_photo.file))
    if place != Place(folder, EMPTY) or folder == folders[only_photo.root] or os.path.islink(folder):
        return False
    photo = collection.photo(only_photo.id)
    return photo is None or not collection.captions(photo)
