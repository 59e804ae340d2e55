"""Finding, reading and writing files. A crash while writing leaves either the old content or the new."""

import hashlib
import json
import os
import re
import secrets
import unicodedata
from pathlib import Path
from typing import Any

from store.errors import DamagedError, NewerFormatError

_URL = re.compile(r"[a-z][a-z\d+]+://", re.IGNORECASE)


def is_url(name: object) -> bool:
    return isinstance(name, str) and bool(_URL.match(name))


def write_atomically(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.draft")
    try:
        draft.write_bytes(content)
        sync(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync(path.parent)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def find_file(folder: Path, name: str) -> Path | None:
    """The file at that path under `folder`, also if a copy between systems has changed its Unicode form."""
    if (folder / name).is_file():
        return folder / name
    for part in Path(name).parts:
        forms = (folder / part, *(folder / unicodedata.normalize(form, part) for form in ("NFC", "NFD")))
        folder = next(filter(Path.exists, forms), forms[0])
    return folder if folder.is_file() else None


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def parse_versioned(content: bytes, path: Path, newest: int, cure: str) -> dict[str, Any]:
    """Parse one of our JSON files, refusing a format that this release does not know."""
    try:
        fields: dict[str, Any] = json.loads(content)
        version = int(fields["format"])
    except (ValueError, KeyError, TypeError) as error:
        raise DamagedError(f"{path} is damaged ({error}). {cure}") from error
    if version > newest:
        raise NewerFormatError(
            f"{path} has format version {version}, and this wordpatch reads up to {newest}. "
            "Upgrade wordpatch to open it."
        )
    return fields
