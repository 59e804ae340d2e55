"""A stored photo's file: its bytes, its picture, and whether it is still the one that was indexed."""

import shutil
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import IO, BinaryIO

from indexer.pictures import Picture, open_picture
from indexer.pictures.orientation import Header, read_header
from indexer.pictures.previews import SOURCE_PIXELS
from indexer.sources.files import digest_of, split_fingerprint, state_of, storage_of
from store import Collection, StoredPhoto
from store.errors import InvalidInputError, NotFoundError
from store.reader import UPLOADS

_SHAPE_TOLERANCE = 0.05


class PhotoChangedError(NotFoundError):
    """The picture that a photo's boxes belong to has been replaced by another."""


@dataclass(frozen=True)
class Original:
    """`stamp` is the file's present one, so what is cached under an original lapses when the file is written."""

    photo: StoredPhoto
    file: str
    stamp: str

    def open(self) -> BinaryIO:
        """Only the bytes that were indexed. They are compared on the open file, since its name may change hands."""
        stored = split_fingerprint(self.photo.fingerprint)[1]
        with ExitStack() as on_failure:
            stream = on_failure.enter_context(storage_of(self.file).open(self.file))
            if stored and digest_of(stream) != stored:
                raise self._changed()
            stream.seek(0)
            on_failure.pop_all()
        return stream

    def copy_to(self, target: IO[bytes]) -> None:
        """For a slow reader: the copy is what is compared, so the file may be written over meanwhile."""
        with storage_of(self.file).open(self.file) as stream:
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
        try:
            return stamp not in ("", self.stamp) and _present_digest(self) != stored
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
    folder = collection.root_folder(photo.root)
    if folder is None or photo.file is None:
        raise NotFoundError(f"{photo.path} was imported without its picture. Import it with --images DIR.")
    file = storage_of(str(folder)).find(str(folder), photo.file)
    if file is None or (state := state_of(file)) is None:
        raise NotFoundError(
            f"The photo {photo.file} is missing from the root '{photo.root}'. "
            f"If its folder has moved, run: wordpatch relocate {photo.root} NEW_FOLDER"
        )
    return Original(photo, file, state.stamp)


def find_original(collection: Collection, photo: StoredPhoto) -> Original | None:
    try:
        return original_of(collection, photo)
    except (NotFoundError, OSError):
        return None


def header_of(collection: Collection, photo: StoredPhoto) -> Header | None:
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
def _present_digest(original: Original) -> str:
    with storage_of(original.file).open(original.file) as stream:
        return digest_of(stream)
