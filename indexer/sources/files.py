"""Reading picture files in any storage, and the fingerprints that tell whether they have changed.

A fingerprint is a stamp and a digest, as in 48213:1719858600000000000:9f86d081884c7d659a2feaa0c55ad015.
"""

import hashlib
import os
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, BinaryIO
from urllib.parse import urlsplit
from urllib.request import url2pathname

from indexer.pictures import Picture, open_picture, read_taken
from indexer.pictures.formats import is_video
from indexer.pictures.identity import pixel_digest
from indexer.pictures.previews import SOURCE_PIXELS
from indexer.sources import bucket, local
from indexer.sources.base import FileState, Storage
from indexer.video.decoding import open_video
from store import Collection, Photo
from store.errors import InvalidInputError
from store.files import is_url

DOWNLOADS = 8
"""How many objects are fetched at once."""

_FINGERPRINT = re.compile(r"(\d+:-?\d+:)([0-9a-f]{32})")


def storage_of(path: str) -> Storage:
    """The storage that holds a file or folder."""
    return bucket if is_url(path) else local


@dataclass(frozen=True)
class Source:
    """A picture file that is to be indexed, and the name that it has in the collection."""

    root: str
    path: str
    file: str

    def read(self) -> tuple[Photo, Picture]:
        stamp, opened = self.opened()
        with opened as stream:
            content = digest_of(stream)
            stream.seek(0)
            picture = open_picture(stream, kept_pixels=SOURCE_PIXELS, name=self.file)
        size = picture.width, picture.height
        return Photo(self.root, self.path, *size, self.path, stamp + content, picture.taken), picture

    def unloaded(self) -> "Source":
        """Small enough to keep, and to send to a worker that reads the file itself."""
        return self

    def opened(self) -> tuple[str, BinaryIO]:
        """The stamp is taken first, so that a file that changes meanwhile is read again next time."""
        storage = storage_of(self.file)
        return storage.state(self.file).stamp, storage.open(self.file)


@dataclass(frozen=True)
class _Fetched(Source):
    download: tuple[str, BinaryIO]

    def opened(self) -> tuple[str, BinaryIO]:
        return self.download


@dataclass(frozen=True)
class FrameSource(Source):
    """A chosen frame of a video, with the record that it will have. Without `decoded`, it is sought in the file."""

    photo: Photo
    decoded: Callable[[], Picture] | None = None

    def read(self) -> tuple[Photo, Picture]:
        if self.decoded:
            picture = self.decoded()
        else:
            with storage_of(self.file).open(self.file) as stream, open_video(stream) as video:
                picture = video.picture_at(self.photo.time or 0)
        return replace(self.photo, width=picture.width, height=picture.height), picture

    def unloaded(self) -> Source:
        return replace(self, decoded=None)


def prefetched(sources: Iterable[Source]) -> Iterator[Source]:
    """The same in the same order. The next few photos of a bucket are downloaded while the caller works."""
    pending: deque[Future[Source]] = deque()
    with ThreadPoolExecutor(DOWNLOADS, "downloads") as pool:
        for source in sources:
            if pending or (is_url(source.file) and not isinstance(source, FrameSource)):
                pending.append(pool.submit(_fetched, source))
            else:
                yield source
            if len(pending) > DOWNLOADS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _fetched(source: Source) -> Source:
    """A file that cannot be read is left for `read` to report."""
    with suppress(OSError):
        if not isinstance(source, FrameSource):
            return _Fetched(source.root, source.path, source.file, source.opened())
    return source


@dataclass(frozen=True)
class Skipped:
    path: str
    reason: str


def printable(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def root_folders(collection: Collection) -> list[tuple[str, Path]]:
    """Deepest first, so that the first root that holds a file is its owner. A bucket's is as `as_path` gives it."""
    folders = [(root, as_path(at)) for root in collection.manifest.roots if (at := collection.root_location(root))]
    return sorted(folders, key=lambda pair: -len(pair[1].parts))


def as_path(location: str | Path) -> Path:
    """For comparing places. A URL becomes a path that leads nowhere."""
    return Path(f"/{location}") if is_url(location) else Path(location).resolve()


def as_location(given: str | Path) -> str | Path:
    """A URL as it is stored, or else a path."""
    if not is_url(given):
        return Path(given)
    is_local = str(given).lower().startswith("file://")
    return Path(url2pathname(urlsplit(str(given)).path)) if is_local else bucket.checked_url(str(given))


def is_slow(photo: Photo, location: str | None) -> bool:
    """Whether its picture has to be sought in a video, or downloaded from that location."""
    return photo.frame is not None or is_url(location)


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
            return content_digest(stream, file)
    except (OSError, InvalidInputError):
        return None


def content_digest(stream: BinaryIO, name: str) -> str:
    if not is_video(name):
        return pixel_digest(stream, name)
    with open_video(stream) as video:
        return video.digest()


def taken_in(stream: BinaryIO, name: str) -> str | None:
    if not is_video(name):
        return read_taken(stream, name)
    with open_video(stream) as video:
        return video.taken


def split_fingerprint(fingerprint: str) -> tuple[str, str]:
    """The stamp and the digest. Both are empty for the fingerprint of anything but a picture file."""
    match = _FINGERPRINT.fullmatch(fingerprint)
    return (match[1], match[2]) if match else ("", "")


def size_in(stamp: str) -> int:
    """The file's size, or -1 for an empty stamp."""
    return int(stamp.partition(":")[0] or -1)


def digest_of(stream: IO[bytes], size: int = sys.maxsize) -> str:
    """Of up to that many bytes."""
    digest = hashlib.sha256()
    while piece := stream.read(min(size, 1 << 18)):
        digest.update(piece)
        size -= len(piece)
    return digest.hexdigest()[:32]
