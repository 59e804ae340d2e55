"""The files under previews/. They are derived from the pictures, so one that is lost is simply made again."""

import secrets
from contextlib import suppress
from pathlib import Path

from store.records import StoredPhoto

PREVIEWS = "previews"


def location(directory: Path, photo: StoredPhoto) -> Path:
    """The checksum keeps a preview from another photo that gets the same id after a restore."""
    return directory / PREVIEWS / str(photo.id >> 16) / f"{photo.id}-{photo.checksum:08x}.zip"


def save(directory: Path, photo: StoredPhoto, content: bytes) -> bool:
    """Say whether it was stored. A read-only collection or a full disk only makes crops slower."""
    if not content:
        return False
    file = location(directory, photo)
    draft = file.with_name(f".{secrets.token_hex(4)}.draft")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)  # Not synced: a reader checks the content, and replaces a damaged preview.
        draft.replace(file)
    except OSError:
        with suppress(OSError):
            draft.unlink()
        return False
    return True


def discard(directory: Path, photo: StoredPhoto) -> None:
    with suppress(OSError):
        location(directory, photo).unlink()
