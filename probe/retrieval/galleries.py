"""The two things that can be searched: a collection through its index, and some photos in memory."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from store import Collection, Regions, StoredPhoto
from store.errors import NotFoundError
from store.index import Filter, Hits, LiveIndex, PhotoBlock, PhotoCodes
from store.index.codes.table import runs, sampled
from store.records import Floats, Ids


@dataclass(frozen=True)
class IndexedGallery:
    collection: Collection
    index: LiveIndex

    def boxes(self, photo_id: int) -> Floats | None:
        rows = self.collection.boxes(photo_id)
        return None if rows is None else rows[:, :4]

    def size(self, photo_id: int) -> tuple[int, int]:
        photo = self.collection.photo(photo_id)
        return (photo.width, photo.height) if photo else (0, 0)

    def regions(self, photo_id: int) -> Regions | None:
        photo = self.collection.photo(photo_id)
        try:
            return self.collection.regions(photo) if photo else None
        except NotFoundError:
            return None


class MemoryGallery:
    """Answers as an exact index of only these photos would. It is its own index, and knows no filters.

    `photos` come in order of id. With `only`, no other patch is ever a hit.
    """

    approximate = False

    def __init__(
        self, projection: Any, photos: Iterable[tuple[StoredPhoto, Regions]], only: Container[int] | None = None
    ) -> None:
        self._boxes: dict[int, Floats] = {}
        self._sizes: dict[int, tuple[int, int]] = {}
        vectors, codes, ids, owners = [], [], [], []
        for photo, regions in photos:
            if len(regions):
                rows = [row for row in range(len(regions)) if only is None or photo.id + row in only]
                if hasattr(projection, "codes"):
                    codes.append(projection.codes(regions))
                else:
                    vectors.append(projection.project(regions)[rows].astype(np.float16))
                ids += [photo.id + row for row in rows]
                owners += [photo.id] * len(rows)
                self._boxes[photo.id], self._sizes[photo.id] = regions.boxes.copy(), (photo.width, photo.height)
        self.ids, self._owners, self._all_allowed = np.array(ids, np.int64), np.array(owners, np.int64), only is None
        self._vectors = np.concatenate(vectors, dtype=np.float32) if vectors else None
        self.block = _block_of(list(self._boxes), codes)

    @property
    def index(self) -> "MemoryGallery":
        return self

    def boxes(self, photo_id: int) -> Floats | None:
        return self._boxes.get(photo_id)

    def size(self, photo_id: int) -> tuple[int, int]:
        return self._sizes[photo_id]

    def regions(self, photo_id: int) -> Regions | None:
        """Not kept, since features are many times the size of what a search needs."""
        return None

    def search(
        self, queries: Floats, k: int, where: Filter | None = None, exact: bool = True, **_: object
    ) -> list[Hits]:
        found = np.empty((len(queries), 0), np.float32) if self._vectors is None else queries @ self._vectors.T
        return [top(Hits(self.ids, scores, self._owners), k) for scores in found]

    def search_photos(self, queries: Floats, k: int, where: Filter | None = None) -> list[Hits]:
        photos = self.block.photos
        found = queries @ self.block.vectors.T if len(photos) else np.empty((len(queries), 0), np.float32)
        return [top(Hits(photos, scores, photos), k) for scores in found]

    def gather(self, photo_ids: ArrayLike) -> PhotoBlock:
        return self.block[np.flatnonzero(np.isin(self.block.photos, photo_ids))]

    def photos(self, where: Filter | None = None) -> Ids:
        return self.block.photos

    def sample(self) -> PhotoBlock:
        return self.gather(sampled(self.block.photos))

    def blocks(self, where: Filter | None = None, rows: int = 65_536) -> Iterator[PhotoBlock]:
        return (self.block[run] for run in runs(self.block.counts, rows))

    def allowed(self, block: PhotoBlock, where: Filter | None = None) -> np.ndarray:
        return np.ones(len(block.ids), bool) if self._all_allowed else np.isin(block.ids, self.ids)


def _block_of(photo_ids: list[int], codes: list[PhotoCodes]) -> PhotoBlock:
    if not codes:
        return PhotoBlock.join([])
    vectors = np.array([each.photo for each in codes], np.float16).astype(np.float32)
    counts = np.array([len(each.regions) for each in codes])
    return PhotoBlock(np.array(photo_ids), counts, vectors, [each.regions for each in codes])


def top(hits: Hits, k: int) -> Hits:
    """The best k, and equal scores in order of id."""
    assert hits.photos is not None
    scores = np.nan_to_num(hits.scores, nan=-np.inf)
    rows = np.flatnonzero(scores >= np.partition(scores, -k)[-k]) if k < len(hits) else np.arange(len(hits))
    rows = rows[np.lexsort((hits.ids[rows], -scores[rows]))[:k]]
    return Hits(hits.ids[rows], hits.scores[rows], hits.photos[rows])
