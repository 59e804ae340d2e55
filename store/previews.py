"""The files under previews/. They are derived from the pictures, so one that is lost is simply made again."""

import re
import secrets
from contextlib import suppress
from pathlib import Path

from store.reader import Reader
from store.records import StoredPhoto

PREVIEWS = "previews"
_NAME = re.compile(r"(\d+)-[0-9a-f]{8}\.zip|\.[0-9a-f]{8}\.draft")


def location(directory: Path, photo: StoredPhoto) -> Path:
    """The checksum keeps a preview from another collection's photo of the same id."""
    return directory / PREVIEWS / str(photo.id >> 16) / f"{photo.id}-{photo.checksum:08x}.zip"


def save(directory: Path, photo: StoredPhoto, content: bytes) -> None:
    """Raises OSError, as for a read-only collection or a full disk."""
    file = location(directory, photo)
    draft = file.with_name(f".{secrets.token_hex(4)}.draft")
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.write_bytes(content)  # Not synced: a reader checks the content, and replaces a damaged preview.
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def discard(directory: Path, photo: StoredPhoto) -> None:
    """`sweep` reports what this cannot delete."""
    with suppress(OSError):
        location(directory, photo).unlink()


def sweep(collection: Reader) -> str | None:
    """Delete what shows no stored photo, as a killed writer or a restore leaves it. Says what could not be deleted."""
    problem = None
    for file in (collection.directory / PREVIEWS).glob("*/*"):
        if not (match := _NAME.fullmatch(file.name)):
            continue
        photo = collection.photo(int(match[1])) if match[1] else None
        if photo is None or location(collection.directory, photo) != file:
            try:
                file.unlink(missing_ok=True)
            except OSError as error:
                problem = f"The preview {file} of a removed photo could not be deleted: {error.strerror}."
    return problem
