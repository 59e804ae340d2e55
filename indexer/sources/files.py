"""Reading picture files in any storage, and the fingerprints that tell whether they have changed.

A fingerprint is a stamp and a digest, as in 48213:1719858600000000000:9f86d081884c7d659a2feaa0c55ad015.
"""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from indexer.pictures import Picture, open_picture
from indexer.pictures.identity import pixel_digest
from indexer.pictures.previews import SOURCE_PIXELS
from indexer.sources import local
from indexer.sources.base import FileState, Storage
from store import Collection, Photo
from store.errors import InvalidInputError

_FINGERPRINT = re.compile(r"(\d+:-?\d+:)([0-9a-f]{32})")


def storage_of(path: str) -> Storage:
    """The storage that holds a file or folder."""
    return local


@dataclass(frozen=True)
class Source:
    """A picture file that is to be indexed, and the name that it has in the collection."""

    root: str
    path: str
    file: str

    def read(self) -> tuple[Photo, Picture]:
        storage = storage_of(self.file)
        stamp = storage.state(self.file).stamp  # Taken first: a file that changes meanwhile is read again next time.
        with storage.open(self.file) as stream:
            content = digest_of(stream)
            stream.seek(0)
            picture = open_picture(stream, kept_pixels=SOURCE_PIXELS, name=self.file)
        size = picture.width, picture.height
        return Photo(self.root, self.path, *size, self.path, stamp + content, picture.taken), picture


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


def state_of(file: str) -> FileState | None:
    try:
        return storage_of(file).state(file)
    except OSError:
        return None


def digest(file: str) -> str | None:
    """None if the file cannot be read."""
    try:
        with storage_of(file).open(file) as stream:
            return digest_of(stream)
    except OSError:
        return None


def pixels_of(file: str) -> str | None:
    """A digest that outlasts edits of the metadata. None if the picture cannot be read."""
    try:
        with storage_of(file).open(file) as stream:
            return pixel_digest(stream, file)
    except (OSError, InvalidInputError):
        return None


def split_fingerprint(fingerprint: str) -> tuple[str, str]:
    """The stamp and the digest. Both are empty for the fingerprint of anything but a picture file."""
    match = _FINGERPRINT.fullmatch(fingerprint)
    return (match[1], match[2]) if match else ("", "")


def digest_of(stream: Any) -> str:
    return hashlib.file_digest(stream, "sha256").hexdigest()[:32]
