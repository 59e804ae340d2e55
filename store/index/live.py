"""An index that follows the records: the published part, plus what was added since, less what was removed."""

import threading

import numpy as np

from store.collection import Collection, Revision
from store.errors import InvalidInputError
from store.index.base import Filter, Hits, Projection, Segment, load_backend
from store.index.faiss.rows import RowsBuilder
from store.index.faiss.segment import LocalSegment
from store.index.faiss.vectors import VectorsInMemory
from store.manifest import IndexState
from store.parts import REPAIR
from store.records import Floats

_EVERYTHING = Filter()


class LiveIndex:
    """Agrees with the records at every search, so a writer that dies before updating the index harms nothing."""

    def __init__(
        self, collection: Collection, projection: Projection, state: IndexState | None, device: str = "auto"
    ) -> None:
        collection.space.require(projection.space, "The probe", "Train one for this collection: wordpatch train")
        self._collection, self._projection = collection, projection
        self._published: list[Segment] = []
        if state:
            collection.space.require(state.space, "The index", REPAIR)
            self._published = load_backend(state.backend).open_segments(collection, state, device)
        self._seen = Revision(state.stop, state.removals) if state else Revision(0, 0)
        self._catching_up = threading.Lock()
        self._recent_rows = RowsBuilder()
        self._recent_vectors = np.empty((0, projection.sample_queries.shape[1]), np.float16)
        self._recent_removals: list[range] = []
        self._recent_start = self._seen.next_id
        self._segments = self._published
        self._catch_up()

    @property
    def approximate(self) -> bool:
        return any(segment.approximate for segment in self._published)

    def ping(self) -> None:
        for segment in self._published:
            segment.ping()

    def search(self, queries: Floats, k: int, where: Filter | None = None, exact: bool = False) -> list[Hits]:
        queries = np.ascontiguousarray(queries, dtype=np.float32)
        if k < 1 or queries.shape[1:] != self._recent_vectors.shape[1:] or not np.isfinite(queries).all():
            raise InvalidInputError(
                f"A search needs a k of 1 or more and finite vectors of width {self._recent_vectors.shape[1]}."
            )
        self._catch_up()
        found = [segment.search(queries, k, where or _EVERYTHING, exact) for segment in self._segments]
        if len(found) == 1:
            return found[0]
        return [Hits.best([hits[row] for hits in found], k) for row in range(len(queries))]

    def _catch_up(self) -> None:
        if self._collection.revision() == self._seen:
            return
        with self._catching_up:
            now = self._collection.revision()
            if removed := self._collection.removals(self._seen.removals, now.removals):
                self._recent_removals += [ids for ids in removed if ids.start >= self._recent_start]
                for segment in self._published:
                    segment.forget(removed)
            vectors = []
            for photo, regions in self._collection.scan(self._seen.next_id, now.next_id):
                if len(regions):
                    vectors.append(self._projection.project(regions).astype(np.float16))
                    self._recent_rows.add(photo, regions)
            self._recent_vectors = np.concatenate([self._recent_vectors, *vectors])
            if self._recent_rows.count:
                recent = LocalSegment(
                    self._collection, self._recent_rows.rows(), VectorsInMemory(self._recent_vectors), None
                )
                recent.forget(self._recent_removals)
                self._segments = [*self._published, recent]
            self._seen = now
