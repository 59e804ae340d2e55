"""Picture files: their names in a collection, and the fingerprints that tell whether they have changed."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from store import Collection, StoredPhoto
from store.files import sha256

_FINGERPRINT = re.compile(r"(\d+:-?\d+:)([0-9a-f]{32})")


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


def printable(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def root_folders(collection: Collection) -> list[tuple[str, Path]]:
    """Deepest first, so that the first root that holds a file is its owner."""
    folders = [(root, folder) for root in collection.manifest.roots if (folder := collection.root_folder(root))]
    return sorted(((root, folder.resolve()) for root, folder in folders), key=lambda pair: -len(pair[1].parts))


def fingerprint(file: Path) -> str:
    """Size, date of change and digest, as in 48213:1719858600000000000:9f86d081884c7d659a2feaa0c55ad015."""
    return _present_stamp(file) + digest(file)


def stamp(size: int, modified_ns: int) -> str:
    """The start of a fingerprint, which costs no reading."""
    return f"{size}:{modified_ns}:"


def digest(file: Path) -> str:
    return sha256(file)[:32]


def split_fingerprint(fingerprint: str) -> tuple[str, str]:
    """The stamp and the digest. Both are empty for the fingerprint of anything but a picture file."""
    match = _FINGERPRINT.fullmatch(fingerprint)
    return (match[1], match[2]) if match else ("", "")


def if_unchanged(stored: StoredPhoto, file: Path) -> StoredPhoto | None:
    """The photo with its present fingerprint, or None if its bytes differ. A copy has only a new date."""
    if stored.fingerprint.startswith(_present_stamp(file)):
        return stored
    present = fingerprint(file)
    same_bytes = split_fingerprint(present)[1] == split_fingerprint(stored.fingerprint)[1]
    return replace(stored, fingerprint=present) if same_bytes else None


def _present_stamp(file: Path) -> str:
    status = file.stat()
    return stamp(status.st_size, status.st_mtime_ns)
