"""One pass over the matches, photo by photo, for a format to turn into files."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from indexer.pictures import Picture
from indexer.sources.originals import find_original, original_of
from service.datasets.matches import Rows, by_photo, clipped, read_matches
from service.datasets.schemas import FindResult, Match
from service.search.wording import counted
from store import Collection, StoredPhoto
from store.errors import NotFoundError
from store.progress import Progress, silent
from store.reader import UPLOADS

File = tuple[str, Iterable[bytes]]
"""A path inside the data set, and its content in pieces. A path that ends in / is a folder."""
Rendered = TypeVar("Rendered")

_REASONS_NOTED = 3


@dataclass(frozen=True)
class Labelled:
    """A photo with its matches, likeliest first. Their boxes lie inside the photo."""

    photo: StoredPhoto
    matches: list[Match]

    def at_size(self, width: int, height: int) -> "Labelled":
        photo = replace(self.photo, width=width, height=height)
        return Labelled(photo, [m.model_copy(update={"box": clipped(m.box, width, height)}) for m in self.matches])


class Export:
    """Leaves out the photos that have changed or gone since they were found, and keeps count of what it gave."""

    def __init__(self, collection: Collection, result: FindResult, rows: Rows, progress: Progress = silent) -> None:
        self.classes = {counts.name: number for number, counts in enumerate(result.classes)}
        self.progress = progress
        self.patches = self.photos = 0
        self.left_out: list[str] = []  # A sentence for each photo.
        self.remarks: list[str] = []
        self._collection, self._result, self._rows = collection, result, rows

    def labelled(self) -> Iterator[Labelled]:
        """For formats without pictures."""
        for entry in self._unchanged():
            if not (entry.photo.width and entry.photo.height):  # Imported without a size.
                with suppress(NotFoundError):
                    picture = original_of(self._collection, entry.photo).picture(enough=1)
                    entry = entry.at_size(picture.width, picture.height)
            yield self._counted(entry)

    def rendered(self, render: Callable[[Picture, Sequence[Match]], Rendered]) -> Iterator[tuple[Labelled, Rendered]]:
        """With what `render` makes of each upright picture. None stays decoded while a slow reader is waited for."""
        for entry in self._unchanged():
            try:
                picture = original_of(self._collection, entry.photo).picture(kept_pixels=None)
            except NotFoundError as error:
                self.left_out.append(str(error))
            else:
                entry = entry.at_size(picture.width, picture.height)
                made = render(picture, entry.matches)
                del picture
                yield self._counted(entry), made

    def source_name(self, photo: StoredPhoto) -> str:
        """The file's path under its root's folder, with the root first if the matches are from several."""
        path = photo.path if photo.root == UPLOADS else photo.file or photo.path
        return f"{photo.root}/{path}" if self._several_roots else path

    def notes(self) -> list[str]:
        if not self.left_out:
            return self.remarks
        return [
            *self.remarks,
            f"Left out {counted(len(self.left_out), 'photo')}. " + " ".join(self.left_out[:_REASONS_NOTED]),
        ]

    @cached_property
    def _several_roots(self) -> bool:
        roots = set()
        for photo_id, _ in by_photo(self._rows):
            self.progress("Writing", 0, self._result.photos)
            roots |= {photo.root} if (photo := self._collection.photo(photo_id)) else set()
        return len(roots) > 1

    def _unchanged(self) -> Iterator[Labelled]:
        names = [query.name for query in self._result.queries]
        for done, (photo_id, rows) in enumerate(by_photo(self._rows), start=1):
            self.progress("Writing", done, self._result.photos)
            if (photo := self._collection.photo(photo_id)) is None:
                self.left_out.append(f"The photo of patch {photo_id} has been removed from the collection.")
                continue
            try:
                if original := find_original(self._collection, photo):
                    original.require_unchanged()
            except NotFoundError as error:
                self.left_out.append(str(error))
            else:
                matches = list(read_matches(self._collection, rows, names))
                yield Labelled(photo, matches).at_size(photo.width, photo.height)

    def _counted(self, entry: Labelled) -> Labelled:
        self.photos += 1
        self.patches += len(entry.matches)
        return entry
