"""The folders under published/: written once, checksummed, then named by the manifest."""

import secrets
import shutil
from pathlib import Path

from store.collection import Collection
from store.errors import DamagedError
from store.files import sha256, sync
from store.manifest import Part

PUBLISHED = "published"
SET_ASIDE = "set-aside"
REPAIR = "Run: wordpatch check --repair"


def new_folder(collection: Collection, kind: str) -> Path:
    folder = collection.directory / PUBLISHED / f"{kind}-{secrets.token_hex(6)}"
    folder.mkdir(parents=True)
    return folder


def seal(folder: Path) -> Part:
    files = sorted(folder.iterdir())
    for path in (*files, folder, folder.parent):
        sync(path)
    return Part(folder.name, {file.name: (file.stat().st_size, sha256(file)) for file in files})


def verified_folder(collection: Collection, part: Part, checksums: bool = False) -> Path:
    """Sizes are always compared. Checksums mean reading every byte, which start-up cannot afford for an index."""
    folder = collection.directory / PUBLISHED / part.name
    for name, (size, digest) in part.files.items():
        file = folder / name
        if not file.is_file():
            raise DamagedError(f"{file} is missing. {REPAIR}")
        if file.stat().st_size != size:
            raise DamagedError(f"{file} is truncated or altered: {file.stat().st_size} bytes, not {size}. {REPAIR}")
        if checksums and sha256(file) != digest:
            raise DamagedError(f"{file} does not match its checksum. {REPAIR}")
    return folder


def set_aside(collection: Collection, part: Part) -> Path | None:
    """Keep what is left of a damaged part where `remove_unused` cannot delete it. None if nothing is left.

    It is copied, so that the collection is as it was should publishing another then fail.
    """
    folder, kept = (collection.directory / place / part.name for place in (PUBLISHED, SET_ASIDE))
    if not folder.is_dir():
        return None
    shutil.copytree(folder, kept, dirs_exist_ok=True)
    seal(kept)
    return kept


def remove_unused(collection: Collection) -> None:
    """Only the writer may call this. Readers keep the files that they have open."""
    publication = collection.manifest.publication
    used = {part.name for part in publication.parts} if publication else set()
    for folder in (collection.directory / PUBLISHED).glob("*"):
        if folder.name not in used:
            shutil.rmtree(folder, ignore_errors=True)
