"""An index that follows the records: the published part, plus what was added since, less what was removed."""

import threading
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from store.changes import Revision
from store.collection import Collection
from store.errors import DamagedError, InvalidInputError
from store.index.base import Filter, Hits, Search, Segment
from store.index.codes.files import open_codes
from store.index.codes.table import CodeTable, PhotoBlock, sampled
from store.index.freshness import FOREIGN, is_foreign, read_photos, stale_ranges
from store.index.projection import CodingProjection, Projection, embeddings_read
from store.index.publishing import backend_of
from store.index.recent import RecentBatch, appended, project_batch
from store.index.rows import Mask
from store.index.stored import backend_state, stamp_of
from store.manifest import IndexState
from store.parts import REPAIR
from store.records import Floats, Ids

_EVERYTHING = Filter()


@dataclass(frozen=True, eq=False)
class _Snapshot:
    """The index at one revision. It is replaced as a whole, so neither a failure nor a search sees half a change."""

    revision: Revision
    published: Sequence[Segment] = ()
    published_codes: Sequence[CodeTable] = ()
    recent: Sequence[RecentBatch] = ()

    @cached_property
    def segments(self) -> list[Segment]:
        return [*self.published, *(batch.segment for batch in self.recent)]

    @cached_property
    def codes(self) -> list[CodeTable]:
        return [*self.published_codes, *(batch.codes for batch in self.recent if batch.codes)]

    @cached_property
    def sample(self) -> PhotoBlock:
        chosen = sampled(self.photos(_EVERYTHING))
        return PhotoBlock.join([table.gather(chosen) for table in self.codes])

    def photos(self, where: Filter) -> Ids:
        return np.sort(np.concatenate([np.empty(0, np.int64), *(table.photos(where) for table in self.codes)]))


class LiveIndex:
    """Agrees with the records at every search, so a writer that dies before updating the index harms nothing.

    The methods that give or search photos need a projection with codes. A photo without regions has none.
    """

    def __init__(
        self, collection: Collection, projection: Projection, state: IndexState | None, device: str = "auto"
    ) -> None:
        collection.space.require(projection.space, "The probe", "Train one for this collection: wordpatch train")
        self._collection, self._projection = collection, projection
        self._width: int = projection.sample_queries.shape[1]
        self._identity, self._catching_up = object(), threading.Lock()
        self._snapshot = self._open(state, device) if state else _Snapshot(Revision(0, collection.revision().changes))
        self._catch_up()

    @property
    def approximate(self) -> bool:
        return any(segment.approximate for segment in self._snapshot.published)

    @property
    def has_codes(self) -> bool:
        return isinstance(self._projection, CodingProjection)

    @property
    def version(self) -> Hashable:
        """For caches. It changes whenever an answer could, and no two indexes share one."""
        return self._identity, self._collection.revision()

    def ping(self) -> None:
        snapshot = self._snapshot
        _refuse_rewound(self._collection.revision(), snapshot.revision)
        for segment in snapshot.published:
            segment.ping()

    def search(
        self,
        queries: Floats,
        k: int,
        where: Filter | None = None,
        exact: bool = False,
        *,
        effort: float | None = None,
        rescore: bool = True,
        near: Floats | None = None,
    ) -> list[Hits]:
        """Each query's best patches, with their photos. A query gets the same hits alone as in a batch.

        `effort` multiplies the number of inverted lists that are visited. By default it is 1, and more for a
        large k; infinity visits all. Without `rescore`, scores may be those of FAISS's 8-bit codes. `near` has a
        projected vector for each query, and the lists nearest to it are visited too.
        """
        queries = _checked(queries, k, self._width)
        near = None if near is None else _checked(near, k, self._width)
        if (effort is not None and not effort > 0) or (near is not None and len(near) != len(queries)):
            raise InvalidInputError("A search needs an effort above 0, and as many vectors in `near` as queries.")
        search = Search(queries, k, where or _EVERYTHING, exact, effort, rescore, near)
        segments = self._catch_up().segments if len(queries) else []
        return _merged([segment.search(search) for segment in segments], len(queries), k)

    def search_photos(self, queries: Floats, k: int, where: Filter | None = None) -> list[Hits]:
        """Exact search on the codes' photo vectors, among the photos that have an allowed region."""
        tables = self._catch_up().codes
        queries = _checked(queries, k, tables[0].vectors.shape[1]) if tables else queries
        return _merged([table.search(queries, k, where or _EVERYTHING) for table in tables], len(queries), k)

    def gather(self, photo_ids: ArrayLike) -> PhotoBlock:
        """The codes of those of the photos that are live, each once."""
        wanted = np.unique(np.asarray(photo_ids, np.int64))
        return PhotoBlock.join([table.gather(wanted) for table in self._catch_up().codes])

    def photos(self, where: Filter | None = None) -> Ids:
        """The ids of the live photos that have an allowed region, in order."""
        return self._catch_up().photos(where or _EVERYTHING)

    def sample(self) -> PhotoBlock:
        """The codes of about a hundred photos that stand for all. The same records give the same ones."""
        return self._catch_up().sample

    def blocks(self, where: Filter | None = None, rows: int = 65_536) -> Iterator[PhotoBlock]:
        """Every live photo that has an allowed region. A block has at most `rows` regions, or else one photo."""
        for table in self._catch_up().codes:
            yield from table.blocks(where or _EVERYTHING, rows)

    def allowed(self, block: PhotoBlock, where: Filter | None = None) -> Mask:
        """Which of the block's regions match the filter, and are still in the records."""
        mask = np.zeros(block.counts.sum(), dtype=bool)
        for table in self._catch_up().codes:
            table.mark_allowed(block, where or _EVERYTHING, mask)
        return mask

    def _open(self, state: IndexState, device: str) -> _Snapshot:
        segments = open_published(self._collection, state, device)
        codes = open_codes(self._collection, state) if self.has_codes else []
        return _Snapshot(Revision(state.stop, stamp_of(self._collection, state).changes), segments, codes)

    def _catch_up(self) -> _Snapshot:
        if self._collection.revision() != self._snapshot.revision:
            with self._catching_up:
                if (now := self._collection.revision()) != self._snapshot.revision:
                    self._snapshot = self._caught_up(self._snapshot, now)
        return self._snapshot

    def _caught_up(self, old: _Snapshot, now: Revision) -> _Snapshot:
        collection, seen = self._collection, old.revision
        _refuse_rewound(now, seen)
        changes = collection.changes(seen.changes, now.changes)
        stale = stale_ranges(changes, embeddings_read(self._projection), seen.next_id)
        photos = chain(read_photos(collection, stale), collection.scan(seen.next_id, now.next_id))
        batch = project_batch(collection, self._projection, photos)
        published, codes, recent = old.published, old.published_codes, old.recent
        if gone := [change.removed for change in changes if change.removed] + stale:
            published = [segment.without(gone) for segment in published]
            codes = [table.without(gone) for table in codes]
            recent = [each.without(gone) for each in recent]
        return _Snapshot(now, published, codes, appended(collection, recent, batch) if batch else recent)


def open_published(collection: Collection, state: IndexState, device: str) -> list[Segment]:
    """The index's segments, less the photos that had been removed when it was published."""
    backend = backend_of(state)
    collection.space.require(state.space, "The index", REPAIR)
    if is_foreign(collection, state):
        raise DamagedError(f"{FOREIGN} {REPAIR}")
    removed = collection.removals(state.removals, stamp_of(collection, state).changes)
    return [segment.without(removed) for segment in backend.open_segments(collection, backend_state(state), device)]


def _checked(vectors: Floats, k: int, width: int) -> Floats:
    vectors = np.ascontiguousarray(vectors, dtype=np.float32)
    if k < 1 or vectors.shape[1:] != (width,) or not np.isfinite(vectors).all():
        raise InvalidInputError(f"A search needs a k of 1 or more and finite vectors of width {width}.")
    return vectors


def _merged(found: Sequence[list[Hits]], queries: int, k: int) -> list[Hits]:
    """`found` has each query's hits in each segment."""
    if len(found) == 1:
        return found[0]
    return [Hits.best([hits[row] for hits in found], k) for row in range(queries)]


def _refuse_rewound(now: Revision, seen: Revision) -> None:
    """Records that have gone back were restored from a backup, so their ids may now mean other patches."""
    if now.next_id < seen.next_id or now.changes < seen.changes:
        raise DamagedError(f"{FOREIGN} {REPAIR}")
