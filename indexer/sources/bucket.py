"""The `Storage` of S3 and of the other stores that fsspec reads by URL.

The client finds its own credentials and endpoint, so they never pass through here. A store that does not answer raises
UnavailableError, which is no OSError: it ends a run, and is never taken for a missing or unreadable file.
"""

import errno
import hashlib
import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO, cast

from fsspec.core import url_to_fs
from fsspec.spec import AbstractBufferedFile, AbstractFileSystem

from indexer.pictures.formats import INDEXED_SUFFIXES, is_video
from indexer.sources.base import SIDECAR_SUFFIXES, FileState, Listing, Place, is_passed_over
from store.errors import InvalidInputError, MissingExtraError, UnavailableError

_URL = re.compile(r"([^/]+://[^/]*)/?(.*)", re.DOTALL)
_SECRET = re.compile(r"[^/]+://([^/@]*:[^@]*@|.*\?[\w-]+=)")
# What each store calls the value that changes with an object's content. A date may be more exact in a listing.
_VERSIONS = (
    "ETag",
    "etag",
    "generation",
    "blob_id",
    "mtime",
    "modify",
    "last_modified",
    "modification_time",
    "created",
)
_WHOLE_BYTES = 64 << 20
_BLOCK_BYTES, _BLOCKS_KEPT = 4 << 20, 4
_DENIED = "Check the credentials, and that they may list and read it"


def checked_url(url: str) -> str:
    """As a root stores it."""
    if _SECRET.match(url):
        raise InvalidInputError(
            "The URL holds a password or a token, which the collection would store. "
            "Give it to the store's client in the environment or in its configuration file."
        )
    scheme, _, rest = url.partition("://")
    if not rest.strip("/"):
        raise InvalidInputError(f"{url} names no bucket. Write it as {scheme}://bucket/prefix.")
    return f"{scheme.lower()}://{rest.rstrip('/')}"


def state(file: str) -> FileState:
    with _asking(file) as (store, path):
        info = store.info(path)
    if info["type"] != "file":
        raise FileNotFoundError(errno.ENOENT, "it is no object")
    return _state(info)


def open(file: str) -> BinaryIO:
    """A photo is fetched in one request, and a video block by block as it is read."""
    size, (store, path) = state(file).size, _located(file)
    if size <= _WHOLE_BYTES and not is_video(file):
        return io.BytesIO(_fetch(store, path))
    blocks = {"cache_type": "blockcache", "cache_options": {"maxblocks": _BLOCKS_KEPT}}
    return cast(BinaryIO, _Ranges(store, path, block_size=_BLOCK_BYTES, size=size, **blocks))


def find(folder: str, path: str) -> str | None:
    """Keys keep their Unicode form, so the store need not be asked."""
    return f"{folder}/{path}"


def files_in(folder: str) -> dict[str, FileState]:
    return files_under(folder, depth=1)


def files_under(target: str, depth: int | None = None) -> dict[str, FileState]:
    """Every object under a prefix, or the one of that name."""
    try:
        with _asking(target) as (store, path):
            found = store.find(path, maxdepth=depth, detail=True)
    except FileNotFoundError:
        return {}
    except PermissionError as error:
        raise UnavailableError(f"Access to {target} is denied ({error.strerror}). {_DENIED}.") from None
    return {
        f"{target}/{name[len(path.rstrip('/')) + 1 :]}".removesuffix("/"): _state(info)
        for name, info in sorted(found.items())
        if info["type"] == "file" and not name.endswith("/")
    }


def list_files(target: str, leave_out: Path) -> Listing:
    objects = files_under(target)
    listing = Listing(bool(objects))
    for file, each in objects.items():
        key, suffix = file[len(target) + 1 :], os.path.splitext(file)[1].lower()
        if any(map(is_passed_over, key.split("/"))):
            continue
        if suffix not in INDEXED_SUFFIXES and key:
            listing.other_files[suffix] += 1
        elif key.startswith("/"):
            listing.faults[file] = "two slashes follow the prefix in its key; rename it"
        else:
            listing.files[file] = each
    beside = files_in(os.path.dirname(target)) if list(objects) == [target] else objects
    listing.sidecars = {file: each for file, each in beside.items() if file.lower().endswith(SIDECAR_SUFFIXES)}
    return listing


def shows_files(folder: str) -> bool:
    """True in doubt, so that a bucket which is out of reach is never taken to have moved."""
    try:
        with _asking(folder) as (store, path):
            store.info(path)
    except (OSError, UnavailableError, MissingExtraError) as error:
        return not isinstance(error, FileNotFoundError)
    return True


def absences(root_folder: str) -> Callable[[str], Place | None]:
    """A listing may come back short, so only the store's word on the object itself counts."""

    def place_of(file: str) -> Place | None:
        try:
            state(file)
        except FileNotFoundError:
            return None if shows_files(root_folder) else Place(root_folder, "it is not there")
        except OSError as error:
            return Place(root_folder, f"it cannot be read: {error.strerror}")
        return Place(root_folder, "its listing came back short")

    return place_of


class _Ranges(AbstractBufferedFile):
    def _fetch_range(self, start: int, end: int) -> bytes:
        return _fetch(self.fs, self.path, start, end)


def _fetch(store: AbstractFileSystem, path: str, start: int | None = None, end: int | None = None) -> bytes:
    """One object's failure is an OSError. If the store is down, the next `state` says so."""
    try:
        return bytes(store.cat_file(path, start=start, end=end))
    except Exception as error:  # Each client has errors of its own.
        raise OSError(errno.EIO, f"it could not be downloaded: {_reason(error)}") from None


@contextmanager
def _asking(url: str) -> Iterator[tuple[AbstractFileSystem, str]]:
    try:
        yield _located(url)
    except (FileNotFoundError, NotADirectoryError):
        raise FileNotFoundError(errno.ENOENT, "it is not there") from None
    except PermissionError as error:
        raise PermissionError(errno.EACCES, _reason(error)) from None
    except (InvalidInputError, MissingExtraError):
        raise
    except Exception as error:  # Each client has errors of its own.
        raise UnavailableError(f"{_split(url)[0]} cannot be reached: {_reason(error)}.") from None


def _located(url: str) -> tuple[AbstractFileSystem, str]:
    """fsspec is shown only the start of the URL, since it gives a meaning to characters that a key may hold."""
    base, key = _split(url)
    try:
        store, top = url_to_fs(f"{base}/", use_listings_cache=False)
    except (ImportError, ValueError) as error:
        if isinstance(error, ImportError) and base.startswith(("s3://", "s3a://")):
            raise MissingExtraError("Reading from S3", "s3") from None
        raise InvalidInputError(f"{base} cannot be opened: {_reason(error)}.") from None
    return store, f"{top.rstrip('/')}/{key}" if key else top


def _split(url: str) -> tuple[str, str]:
    match = _URL.fullmatch(url)
    assert match
    return match[1], match[2]


def _state(info: dict[str, Any]) -> FileState:
    value = next(filter(None, map(info.get, _VERSIONS)), "")
    version = str(value.timestamp() if isinstance(value, datetime) else value).strip('"')
    return FileState(int(info.get("size") or 0), int(hashlib.sha256(version.encode()).hexdigest()[:15], 16))


def _reason(error: Exception) -> str:
    return " ".join(str(error).split()).rstrip(".") or type(error).__name__
