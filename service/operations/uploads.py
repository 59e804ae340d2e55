"""Storing a photo that arrives over the API."""

import logging
import secrets
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import PurePosixPath
from typing import Literal

from indexer.pictures import SUFFIXES
from indexer.pictures.name_dates import date_in_name
from indexer.sources.originals import original_of
from service.engine import Engine
from service.operations.editing import tidy_captions
from service.operations.extraction import LazyExtractor
from service.operations.publishing import MAX_UNINDEXED_PATCHES, refresh_index
from store import Collection, Photo, Regions, StoredPhoto, Writer
from store.errors import InvalidInputError, NotFoundError
from store.files import write_atomically
from store.reader import UPLOADS

IfExists = Literal["replace", "refuse", "rename"]
log = logging.getLogger("wordpatch")


class NameTakenError(InvalidInputError):
    """An upload that was asked not to replace another."""


class Uploads:
    """An upload that raises has stored nothing, and one that has stored its photo does not raise."""

    def __init__(self, engine: Engine, extractor: LazyExtractor, wait: float) -> None:
        self._engine, self._extractor, self._wait = engine, extractor, wait

    def put(
        self, name: str, content: bytes, captions: Sequence[str], if_exists: IfExists = "replace", once: bool = False
    ) -> tuple[StoredPhoto, bool]:
        """Store `uploads/name`, and say whether a photo was there before.

        The old photo's captions stay only if the same picture is sent again without any.
        With `once`, sending the same upload again changes nothing, so a client may do that when an answer is lost.
        """
        _require_plain_path(name)
        texts = tidy_captions(captions)
        if Collection.exists(self._engine.directory):
            if once and (same := self._same_upload(name, content, texts, if_exists)):
                return same, True
            self._name_to_use(name, if_exists)  # A refusal should not wait for the detector.
        picture = self._extractor.decode(content, name)
        options, extractor = self._extractor.load()
        regions = self._extractor.extract(picture, preview=True)
        Collection.create(self._engine.directory, extractor.space, options.to_json()).close()
        collection = self._engine.collection
        with collection.writer("upload", self._wait) as writer:
            if once and (same := self._same_upload(name, content, texts, if_exists)):
                return same, True  # The first try was still at work.
            name = self._name_to_use(name, if_exists)
            old = collection.find(UPLOADS, name)
            if old and not texts and self._content_of(old) == content:
                texts = collection.captions(old)
            extractor.declare(writer)
            taken = picture.taken or date_in_name(name)
            photo = Photo(UPLOADS, name, picture.width, picture.height, _file_name(name), taken=taken)
            stored = _store(writer, photo, content, regions, texts)
            self._tidy_up(writer, old)
        return stored, old is not None

    def _name_to_use(self, name: str, if_exists: IfExists) -> str:
        find = self._engine.collection.find
        if if_exists == "replace" or not find(UPLOADS, name):
            return name
        if if_exists == "refuse":
            raise NameTakenError(f"There already is an upload named {name}.")
        return next(other for other in _numbered(name) if not find(UPLOADS, other))

    def _same_upload(self, name: str, content: bytes, captions: list[str], if_exists: IfExists) -> StoredPhoto | None:
        """The photo that an earlier try of this upload stored, perhaps under a numbered name."""
        collection = self._engine.collection
        for other in [name] if if_exists == "replace" else _numbered(name):
            if not (photo := collection.find(UPLOADS, other)):
                break
            if set(captions) <= set(collection.captions(photo)) and self._content_of(photo) == content:
                return photo
        return None

    def _content_of(self, photo: StoredPhoto) -> bytes | None:
        try:
            with original_of(self._engine.collection, photo).open() as stream:
                return stream.read()
        except (NotFoundError, OSError):
            return None

    def _tidy_up(self, writer: Writer, replaced: StoredPhoto | None) -> None:
        """Searches find a stored photo before it is in the published index, so a failure here loses nothing."""
        if replaced and replaced.file:
            with suppress(OSError):
                (self._engine.directory / UPLOADS / replaced.file).unlink()
        try:
            refresh_index(writer, self._engine.device, slack=MAX_UNINDEXED_PATCHES)
        except Exception:
            log.exception("The upload is stored, but the index was not updated.")


def _store(writer: Writer, photo: Photo, content: bytes, regions: Regions, captions: list[str]) -> StoredPhoto:
    """The file first, so that no record ever lacks its picture."""
    file = writer.collection.directory / UPLOADS / photo.file
    file.parent.mkdir(exist_ok=True)
    try:
        write_atomically(file, content)
        (photo_id,) = writer.put([(photo, regions)], [captions])
    except Exception:
        file.unlink(missing_ok=True)
        raise
    stored: StoredPhoto = writer.collection.photo(photo_id)
    return stored


def _numbered(name: str) -> Iterator[str]:
    """a.jpg, a-2.jpg, a-3.jpg and so on."""
    path = PurePosixPath(name)
    yield name
    yield from (str(path.with_stem(f"{path.stem}-{number}")) for number in count(2))


def _file_name(name: str) -> str:
    """Our own: the user's name is only ever a key."""
    suffix = PurePosixPath(name).suffix.lower()
    return secrets.token_hex(12) + (suffix if suffix in SUFFIXES else "")


def _require_plain_path(name: str) -> None:
    if any(step in ("", ".", "..") for step in name.split("/")) or any(char < " " or char == "\\" for char in name):
        raise InvalidInputError("A photo's name is a relative path such as trips/0042.jpg, without '..' or '\\'.")
