"""Finding the photos of a folder, and which of them need the detector."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from indexer.pictures import SUFFIXES
from store import Collection, StoredPhoto
from store.files import sha256


@dataclass(frozen=True)
class Source:
    """A picture file, and the name that it has in the collection."""

    root: str
    path: str
    file: Path


@dataclass(frozen=True)
class Skipped:
    path: str
    reason: str


def walk(target: Path, leave_out: Path) -> Iterator[Path | Skipped]:
    """Picture files in a stable order. Hidden entries are other programs' thumbnails and metadata."""
    if target.is_file():
        yield target
        return
    unreadable: list[OSError] = []
    visited = {leave_out.resolve()}
    for folder, subfolders, files in os.walk(target, onerror=unreadable.append, followlinks=True):
        real = Path(folder).resolve()
        if real in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith(".") and name != "@eaDir")
        for name in sorted(files):
            if Path(name).suffix.lower() in SUFFIXES and not name.startswith("."):
                yield Path(folder, name)
    for error in unreadable:
        yield Skipped(printable(str(error.filename)), f"the folder cannot be read: {error.strerror}")


def printable(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def root_folders(collection: Collection) -> list[tuple[str, Path]]:
    """Deepest first, so that the first root that holds a file is its owner."""
    folders = [(root, folder) for root in collection.manifest.roots if (folder := collection.root_folder(root))]
    return sorted(((root, folder.resolve()) for root, folder in folders), key=lambda pair: -len(pair[1].parts))


def fingerprint(file: Path) -> str:
    return _stamp(file) + sha256(file)[:32]


def if_unchanged(stored: StoredPhoto, file: Path) -> StoredPhoto | None:
    """The photo with its present fingerprint, or None if its bytes differ. A copy has only a new date."""
    if stored.fingerprint.startswith(_stamp(file)):
        return stored
    present = fingerprint(file)
    same_bytes = present.rpartition(":")[2] == stored.fingerprint.rpartition(":")[2]
    return replace(stored, fingerprint=present) if same_bytes else None


def _stamp(file: Path) -> str:
    status = file.stat()
    return f"{status.st_size}:{status.st_mtime_ns}:"
