"""One pass over the matches, photo by photo, for a format to turn into files."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from heapq import merge
from pathlib import Path

from indexer.pictures import Picture
from indexer.pictures.picture import fitted
from indexer.sources.originals import find_original, has_changed, original_of
from service.datasets.matches import Rows, by_photo, clipped, likeliest_first, read_matches
from service.datasets.outlines import Outlines
from service.datasets.schemas import FindResult, Match
from service.pictures.crops import LARGEST_JPEG, as_jpeg
from service.pictures.masks import cut_out
from store import Collection, StoredPhoto
from store.errors import NotFoundError
from store.progress import Progress, silent
from store.records import Box
from store.wording import counted

File = tuple[str, Iterable[bytes]]
"""A path inside the data set, and its content in pieces. A path that ends in / is a folder."""

_REASONS_NOTED = 3
COPIED_PIXELS = 89_478_485
"""Pillow warns of a larger picture, and refuses one of twice as many pixels."""


@dataclass(frozen=True)
class Labelled:
    """A photo with its matches, likeliest first. Their boxes lie inside the photo."""

    photo: StoredPhoto
    matches: list[Match]

    def at_size(self, width: int, height: int, move: Callable[[Box], Box] = lambda box: box) -> "Labelled":
        """`move` brings a box into a picture of that size."""

        def moved(match: Match) -> Match:
            points = (zip(polygon[::2], polygon[1::2], strict=True) for polygon in match.outline or ())
            outline = [[round(at, 2) for x, y in each for at in move((x, y, x, y))[:2]] for each in points]
            return match.model_copy(update={"box": clipped(move(match.box), width, height), "outline": outline or None})

        return Labelled(replace(self.photo, width=width, height=height), list(map(moved, self.matches)))

    def scaled(self, width: int, height: int) -> "Labelled":
        across, down = width / self.photo.width, height / self.photo.height

        def move(box: Box) -> Box:
            x1, y1, x2, y2 = box
            return round(x1 * across, 2), round(y1 * down, 2), round(x2 * across, 2), round(y2 * down, 2)

        return self.at_size(width, height, move)


class Export:
    """Leaves out the photos that have changed or gone since they were found, and keeps count of what it gave."""

    def __init__(
        self,
        collection: Collection,
        result: FindResult,
        rows: Rows,
        outlines: Outlines | None = None,
        progress: Progress = silent,
    ) -> None:
        self.classes = {counts.name: number for number, counts in enumerate(result.classes)}
        self.progress = progress
        self.patches = self.photos = 0
        self.left_out: list[str] = []  # A sentence for each photo.
        self.remarks: list[str] = []
        self.copies_folder: Path | None = None  # Where a format that is one file may put copies of photos.
        self.collection, self._result, self._rows, self._outlines = collection, result, rows, outlines

    def labelled(self) -> Iterator[Labelled]:
        """For a plain list, which has each event once."""
        self._rows = self._rows[: self._result.listed]
        return map(self.counted, self.entries())

    def copies(self) -> Iterator[tuple[Labelled, bytes]]:
        return filter(None, map(self.copy, self._unchanged()))

    def copy(self, entry: Labelled) -> tuple[Labelled, bytes] | None:
        """An upright JPEG without metadata, which every loader reads alike, and the matches in its pixels."""
        if (picture := self._picture(entry, COPIED_PIXELS)) is None:
            return None
        entry = entry.at_size(picture.width, picture.height).scaled(*fitted(picture.image.size, LARGEST_JPEG))
        return self.counted(entry), as_jpeg(picture.image)

    def crops(self) -> Iterator[tuple[Labelled, list[bytes]]]:
        """A JPEG of each match, or a PNG of its outline. No picture stays decoded while a slow reader is waited for."""
        for entry in self._unchanged():
            if picture := self._picture(entry, None):
                entry = entry.at_size(picture.width, picture.height)
                crops = [
                    cut_out(picture, match.box, match.outline) if match.outline else as_jpeg(picture.crop(match.box))
                    for match in entry.matches
                ]
                del picture
                yield self.counted(entry), crops

    def entries(self) -> Iterator[Labelled]:
        """The caller passes those that it writes to `counted`."""
        for entry in self._unchanged():
            if not (entry.photo.width and entry.photo.height):  # Imported without a size.
                with suppress(NotFoundError):
                    picture = original_of(self.collection, entry.photo).picture(enough=1)
                    entry = entry.at_size(picture.width, picture.height)
            yield entry

    def counted(self, entry: Labelled) -> Labelled:
        self.photos += 1
        self.patches += len(entry.matches)
        return entry

    def stored_photos(self) -> Iterator[StoredPhoto]:
        """The matches' photos that are still in the collection, for a look at them before anything is written."""
        for done, (photo_id, _) in enumerate(self._by_photo()):
            self.progress("Preparing", done, self._result.photos)
            if photo := self.collection.photo(photo_id):
                yield photo

    def count_outdated(self) -> int:
        """The photos that were removed or changed since they were found."""
        return self._result.photos - sum(not has_changed(self.collection, photo) for photo in self.stored_photos())

    def notes(self) -> list[str]:
        if not self.left_out:
            return self.remarks
        return [
            *self.remarks,
            f"Left out {counted(len(self.left_out), 'photo')}. " + " ".join(self.left_out[:_REASONS_NOTED]),
        ]

    def _picture(self, entry: Labelled, kept_pixels: int | None) -> Picture | None:
        try:
            return original_of(self.collection, entry.photo).picture(kept_pixels=kept_pixels)
        except NotFoundError as error:
            self.left_out.append(str(error))
            return None

    def _by_photo(self) -> Iterator[tuple[int, Rows]]:
        empty = ((photo_id, self._rows[:0]) for photo_id in self._result.background)
        return merge(by_photo(self._rows), empty, key=lambda entry: entry[0])

    def _unchanged(self) -> Iterator[Labelled]:
        names = [query.name for query in self._result.queries]
        for done, (photo_id, rows) in enumerate(self._by_photo(), start=1):
            self.progress("Writing", done, self._result.photos)
            if (photo := self.collection.photo(photo_id)) is None:
                self.left_out.append(f"The photo of patch {photo_id} has been removed from the collection.")
                continue
            try:
                if original := find_original(self.collection, photo):
                    original.require_unchanged()
            except NotFoundError as error:
                self.left_out.append(str(error))
                continue
            matches = list(read_matches(self.collection, likeliest_first(rows), names, self._outlines))
            if self._outlines and not all(match.outline for match in matches):  # Trainers refuse a mixed set.
                self.left_out.append(f"The photo {photo.path} could not be read, so it has no outlines.")
            else:
                yield Labelled(photo, matches).at_size(photo.width, photo.height)
