"""The two things that can be searched: a collection through its index, and some photos in memory."""

from collections.abc import Container, Iterable
from dataclasses import dataclass

import numpy as np

from store import Collection, Regions, StoredPhoto
from store.errors import NotFoundError
from store.index import Filter, Hits, LiveIndex, Projection
from store.records import Floats


@dataclass(frozen=True)
class IndexedGallery:
    collection: Collection
    index: LiveIndex

    def boxes(self, photo_id: int) -> Floats | None:
        rows = self.collection.boxes(photo_id)
        return None if rows is None else rows[:, :4]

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
        self, projection: Projection, photos: Iterable[tuple[StoredPhoto, Regions]], only: Container[int] | None = None
    ) -> None:
        self._boxes: dict[int, Floats] = {}
        vectors, ids, owners = [projection.sample_queries[:0].astype(np.float16)], [], []
        for photo, regions in photos:
            if len(regions):
                rows = [row for row in range(len(regions)) if only is None or photo.id + row in only]
                vectors.append(projection.project(regions)[rows].astype(np.float16))
                ids += [photo.id + row for row in rows]
                owners += [photo.id] * len(rows)
                self._boxes[photo.id] = regions.boxes.copy()
        self._vectors = np.concatenate(vectors, dtype=np.float32)
        self.ids, self._photos = np.array(ids, np.int64), np.array(owners, np.int64)

    @property
    def index(self) -> "MemoryGallery":
        return self

    def boxes(self, photo_id: int) -> Floats | None:
        return self._boxes.get(photo_id)

    def regions(self, photo_id: int) -> Regions | None:
        """Not kept, since features are many times the size of what a search needs."""
        return None

    def search(self, queries: Floats, k: int, where: Filter | None = None, exact: bool = True) -> list[Hits]:
        return [top(Hits(self.ids, scores, self._photos), k) for scores in queries @ self._vectors.T]


def top(hits: Hits, k: int) -> Hits:
    """The best k of hits that come in order of id. Equal scores stay in that order."""
    assert hits.photos is not None
    scores = np.nan_to_num(hits.scores, nan=-np.inf)
    rows = np.flatnonzero(scores >= np.partition(scores, -k)[-k]) if k < len(hits) else np.arange(len(hits))
    rows = rows[np.argsort(-scores[rows], kind="stable")[:k]]
    return Hits(hits.ids[rows], hits.scores[rows], hits.photos[rows])
