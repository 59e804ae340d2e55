"""A stored photo's file: its bytes, its picture, and whether it is still the one that was indexed."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import IO, BinaryIO

from indexer.pictures import Picture, open_picture
from indexer.pictures.orientation import Header, read_header
from indexer.pictures.previews import SOURCE_PIXELS, needs_preview
from indexer.sources.files import digest_of, is_slow, size_in, split_fingerprint, state_of, storage_of
from indexer.video.decoding import open_video
from store import Collection, StoredPhoto
from store.errors import InvalidInputError, NotFoundError, UnavailableError
from store.files import is_url
from store.reader import UPLOADS
from store.wording import command_line

_SHAPE_TOLERANCE = 0.05


class PhotoChangedError(NotFoundError):
    """The picture that a photo's boxes belong to has been replaced by another."""


@dataclass(frozen=True)
class Original:
    """`stamp` is the file's present one, so what is cached under an original lapses when the file is written.

    An object in a bucket is taken to be as it was indexed until it is opened, so that its preview needs no request.
    """

    photo: StoredPhoto
    file: str
    stamp: str

    def open(self) -> BinaryIO:
        """Only the bytes that were indexed. They are compared on the open file, since its name may change hands.

        A video is too long for that, and is compared only once its stamp has changed.
        """
        stored, storage = split_fingerprint(self.photo.fingerprint)[1], storage_of(self.file)
        with ExitStack() as on_failure, _without_address(self.photo):
            stream = on_failure.enter_context(storage.open(self.file))
            if self.photo.frame:
                replace(self, stamp=storage.state(self.file).stamp).require_unchanged()
            elif stored and digest_of(stream) != stored:
                raise self._changed()
            stream.seek(0)
            on_failure.pop_all()
        return stream

    def copy_to(self, target: IO[bytes]) -> None:
        """For a slow reader: the copy is what is compared, so the file may be written over meanwhile."""
        with _without_address(self.photo), storage_of(self.file).open(self.file) as stream:
            shutil.copyfileobj(stream, target)
        if stored := split_fingerprint(self.photo.fingerprint)[1]:
            target.seek(0)
            if digest_of(target) != stored:
                raise self._changed()
        elif self.photo.root != UPLOADS:
            self.picture(enough=1)  # Of an imported photo, only the shape is known.

    def picture(self, enough: int | None = None, kept_pixels: int | None = SOURCE_PIXELS) -> Picture:
        """Under the size that the photo's boxes refer to. Imported boxes may refer to a larger original."""
        photo = self.photo
        try:
            with self.open() as stream:
                if photo.frame:
                    with open_video(stream) as video:
                        picture = video.picture_at(photo.frame.time)
                else:
                    picture = open_picture(stream, enough=enough, kept_pixels=kept_pixels, name=self.file)
        except (InvalidInputError, OSError) as error:  # Their words may hold the server's paths.
            raise NotFoundError(f"The photo {photo.path} can no longer be read.") from error
        if not (photo.width and photo.height):
            return picture
        fitting_width = picture.height * photo.width / photo.height
        if abs(picture.width - fitting_width) > max(_SHAPE_TOLERANCE * fitting_width, 1):
            raise PhotoChangedError(
                f"The photo {photo.path} is now {picture.width} x {picture.height}, but its boxes were found in one of "
                f"{photo.width} x {photo.height}. Restore the picture, or index it again with --redo."
            )
        return replace(picture, width=photo.width, height=photo.height)

    def has_changed(self) -> bool:
        """A copy has only a new stamp. An imported photo's fingerprint is that of its features, and tells nothing."""
        stamp, stored = split_fingerprint(self.photo.fingerprint)
        size = size_in(stamp) if self.photo.frame else sys.maxsize  # A video that has only grown still has its frames.
        try:
            return stamp not in ("", self.stamp) and _present_digest(self.file, self.stamp, size) != stored
        except OSError:
            return False

    def require_unchanged(self) -> None:
        if self.has_changed():
            raise self._changed()

    def _changed(self) -> PhotoChangedError:
        return PhotoChangedError(
            f"The photo {self.photo.path} has changed since it was indexed, so its boxes no longer fit. "
            "Index its folder again."
        )


def original_of(collection: Collection, photo: StoredPhoto) -> Original:
    """Raises NotFoundError if the photo has no picture, or its file is missing."""
    folder = collection.root_location(photo.root)
    if folder is None or photo.file is None:
        raise NotFoundError(f"{photo.path} was imported without its picture. Import it with --images DIR.")
    file = storage_of(folder).find(folder, photo.file)
    if file and is_url(file):
        return Original(photo, file, split_fingerprint(photo.fingerprint)[0])
    if file is None or (state := state_of(file)) is None:
        raise NotFoundError(
            f"The photo {photo.file} is missing from the root '{photo.root}'. "
            f"If its folder has moved, run: {command_line('relocate', photo.root, 'NEW_FOLDER')}"
        )
    return Original(photo, file, state.stamp)


def find_original(collection: Collection, photo: StoredPhoto) -> Original | None:
    try:
        return original_of(collection, photo)
    except (NotFoundError, OSError):
        return None


def has_preview(collection: Collection, photo: StoredPhoto) -> bool:
    """Whether it should have one."""
    return needs_preview(photo.width, photo.height, is_slow(photo, collection.root_location(photo.root)))


def header_of(collection: Collection, photo: StoredPhoto) -> Header | None:
    if photo.frame:
        return None
    try:
        with original_of(collection, photo).open() as stream:
            return read_header(stream)
    except (NotFoundError, OSError):
        return None


def has_changed(collection: Collection, photo: StoredPhoto) -> bool:
    """Whether the file holds other bytes than were indexed. A file that is missing has not changed."""
    original = find_original(collection, photo)
    return original is not None and original.has_changed()


@lru_cache(maxsize=4096)
def _present_digest(file: str, stamp: str, size: int) -> str:
    with storage_of(file).open(file) as stream:
        return digest_of(stream, size)


@contextmanager
def _without_address(photo: StoredPhoto) -> Iterator[None]:
    """A server's clients should not learn the bucket's name or endpoint."""
    try:
        yield
    except UnavailableError as error:
        raise UnavailableError(f"The store that holds the root '{photo.root}' does not answer.") from error
