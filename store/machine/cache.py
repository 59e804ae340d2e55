"""Where files that can be made again are kept."""

import json
import logging
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

from filelock import FileLock
from platformdirs import user_cache_path

from store.files import sha256, write_atomically

Value = TypeVar("Value")

_LISTING = "files.json"
log = logging.getLogger("wordpatch")


def cache_folder(name: str) -> Path:
    """If the cache neither has that folder nor can be written, the folder lasts only as long as this process."""
    folder = _location(name)
    if not (folder.is_dir() or _can_write(folder)):
        folder = Path(_temporary_cache().name, name)
        folder.mkdir(parents=True, exist_ok=True)
    return folder


def cached(name: str, fill: Callable[[Path], None], read: Callable[[Path], Value]) -> Value:
    """What `read` makes of a folder in the cache. `fill` writes its files first, and again if any is lost or altered.

    A `fill` that raises leaves nothing that counts as cached. If the cache cannot be written, the folder lasts only
    as long as this process.
    """
    folder = _location(name)
    with suppress(Exception):  # Whatever `read` fails on, making the files again is the cure.
        return read(_verified(folder))
    if not _can_write(folder.parent):
        folder = Path(_temporary_cache().name, name)
    with FileLock(f"{folder}.lock"):
        with suppress(Exception):  # Another process may have filled it meanwhile.
            return read(_verified(folder))
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True, exist_ok=True)
        fill(folder)
        listing = {file.name: (_stamp(file), sha256(file)) for file in folder.iterdir() if file.is_file()}
        write_atomically(folder / _LISTING, json.dumps(listing).encode())
        return read(folder)


def _location(name: str) -> Path:
    return Path(os.environ.get("WORDPATCH_CACHE") or user_cache_path("wordpatch")) / name


def _verified(folder: Path) -> Path:
    """A file is hashed only if its size or date has changed, since a large model would delay every start."""
    for name, (stamp, digest) in json.loads((folder / _LISTING).read_bytes()).items():
        if _stamp(folder / name) != stamp and sha256(folder / name) != digest:
            raise ValueError(f"{folder / name} has been altered")
    return folder


def _stamp(file: Path) -> str:
    status = file.stat()
    return f"{status.st_size}:{status.st_mtime_ns}"


def _can_write(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder.is_dir() and os.access(folder, os.W_OK)


@cache
def _temporary_cache() -> tempfile.TemporaryDirectory[str]:
    log.warning("The cache %s cannot be written, so each start is slow. Set WORDPATCH_CACHE.", _location(""))
    return tempfile.TemporaryDirectory(prefix="wordpatch-cache-")
