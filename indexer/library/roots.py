"""The root that a folder belongs to, and roots that have moved."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from indexer.library.catalog import Digests, Entry, is_within
from indexer.sources.base import FileState
from indexer.sources.files import state_of, storage_of
from store.files import is_url
from store.records import Name

Folders = Mapping[str, str]
"""The absolute folder or the URL of each root."""

_SAMPLE = 5


def owner_of(path: str, folders: Folders) -> str | None:
    """Roots can lie inside one another. A file belongs to the deepest."""
    owners = (root for root, folder in folders.items() if is_within(path, folder))
    return max(owners, key=lambda root: len(folders[root]), default=None)


def name_of(file: str, folders: Folders) -> Name:
    root = owner_of(file, folders)
    assert root is not None
    return root, file[len(folders[root]) :].lstrip(os.sep)


def resolve_target(target: Path, folders: Folders) -> Path:
    """Follow links, except one that leads out of a known root: what is behind it is part of that root."""
    resolved = target.resolve() if os.path.isdir(target) else target.parent.resolve() / target.name
    if owner_of(str(resolved), folders) is None and ".." not in target.parts:
        for parent in target.absolute().parents:
            if owner_of(os.path.realpath(parent), folders):
                return parent.resolve() / target.absolute().relative_to(parent)
    return resolved


def find_moved_roots(
    entries: Sequence[Entry], folders: Folders, files: Mapping[str, FileState], digests: Digests
) -> dict[str, str]:
    """The new folder of each root that is missing or empty, where most of its photos are found under the same paths."""
    absent = {root for root, folder in folders.items() if not storage_of(folder).shows_files(folder)}
    by_path: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.root in absent and entry.digest:
            by_path[entry.file].append(entry)
    if not by_path:
        return {}
    stored = {os.path.join(folders[entry.root], entry.file) for entry in entries}
    sightings: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for file in files.keys() - stored:
        for folder, path in _splits(file):
            for entry in by_path.get(path, ()):
                if entry.size == files[file].size:
                    sightings[entry.root, folder].append(entry)
    moved: dict[str, str] = {}
    sizes = Counter(entry.root for entry in entries)
    for (root, folder), seen in sorted(sightings.items(), key=lambda item: (-len(item[1]), item[0])):
        if root in moved or _real(folder) in {*folders.values(), *moved.values()}:
            continue
        sample = sorted(seen, key=lambda entry: entry.id)[:_SAMPLE]
        same = sum(digests(os.path.join(folder, entry.file)) == entry.digest for entry in sample)
        present = (bool(state_of(os.path.join(folder, entry.file))) for entry in entries if entry.root == root)
        if 2 * same >= len(sample) and folder == _real(folder) and 2 * sum(present) > sizes[root]:
            moved[root] = folder
    return moved


def _splits(file: str) -> Iterator[tuple[str, str]]:
    """Each way to read /a/b/c.jpg as a folder and a path under it."""
    top = file.index("://") + 2 if is_url(file) else 0
    return ((file[:at], file[at + 1 :]) for at, char in enumerate(file) if at > top and char == os.sep)


def _real(folder: str) -> str:
    return folder if is_url(folder) else os.path.realpath(folder)
