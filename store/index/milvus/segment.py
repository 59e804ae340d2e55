"""Searching a published Milvus table, which a writer may meanwhile be adding to and deleting from."""

import math
import threading
import time
from collections.abc import Sequence
from copy import copy
from functools import lru_cache

import numpy as np

from store.collection import Collection
from store.errors import DamagedError, UnavailableError
from store.index.base import Filter, Hits, Search
from store.index.freshness import FOREIGN
from store.index.milvus.server import QUICK_SECONDS, RefusedError
from store.index.milvus.table import MAX_HITS, NLIST, Table, expression, photo_term, region_terms
from store.index.selection import selected_photos
from store.manifest import IndexState
from store.mirror.state import is_mirror
from store.parts import REPAIR
from store.records import Floats

_SPARE_HITS = 4  # Asked for beyond k, to see whether a run of equal scores goes on.
_REMEMBERED_FILTERS = 32
_SEARCH_SECONDS = 30.0
_SECONDS_BETWEEN_INSPECTIONS = 60.0
_SETTLING_SECONDS = 30.0  # Milvus's cheaper, bounded consistency may lag a write by 5 s.


def rows_expected(collection: Collection, state: IndexState) -> int:
    """How many of the rows that were published are still in the records."""
    removed = collection.removals(state.removals, collection.revision().changes)
    return int(state.details["rows"]) - sum(len(ids) for ids in removed if ids.start < state.stop)


class MilvusSegment:
    """Opening contacts nothing, so a server can start while Milvus is down."""

    def __init__(self, collection: Collection, state: IndexState, table: Table, nprobe: int) -> None:
        self._collection, self._state, self._table = collection, state, table
        self._nprobe = nprobe
        self._removed_photos: tuple[int, ...] = ()
        self._opened, self._trusted_until = time.monotonic(), 0.0
        self._inspecting = threading.Lock()
        self._rows_per_match = lru_cache(_REMEMBERED_FILTERS)(self._count_rows_per_match)
        self._photo_term = lru_cache(_REMEMBERED_FILTERS)(self._make_photo_term)

    @property
    def approximate(self) -> bool:
        return self._nprobe < NLIST

    def without(self, removed: Sequence[range]) -> "MilvusSegment":
        """Each range is one photo's patches, and starts with its id."""
        other = copy(self)
        other._removed_photos += tuple(ids.start for ids in removed if ids.start < self._state.stop)
        return other

    def ping(self) -> None:
        self._inspect_if_due(force=self._load_state(QUICK_SECONDS) != "Loaded")

    def search(self, search: Search) -> list[Hits]:
        self._inspect_if_due()
        try:
            return self._search(search)
        except RefusedError:
            if self._load_state(QUICK_SECONDS) == "Loaded":
                raise
        self._inspect_if_due(force=True)  # After a restart, the table may have to be loaded again.
        return self._search(search)

    def _search(self, search: Search) -> list[Hits]:
        settled = time.monotonic() - self._opened > _SETTLING_SECONDS
        options = {"timeout": _SEARCH_SECONDS, "consistency_level": "Bounded" if settled else "Strong"}
        k, terms = search.k, self._terms(search.where)
        matching = expression(self._state.stop, *terms, without_photos=self._removed_photos)

        def best(queries: Floats, nprobe: int, depth: int) -> list[Hits]:
            """Searches again where too few were found, or where Milvus cut off a run of equal scores."""
            found = self._table.search(queries, depth, matching, nprobe, **options)
            short = [row for row, hits in enumerate(found) if len(hits) < k and nprobe < NLIST]
            full = [row for row, hits in enumerate(found) if len(hits) == depth < MAX_HITS]
            tied = [row for row in full if found[row].scores[k - 1] == found[row].scores[-1]]
            for rows, again in ((short, (NLIST, depth)), (tied, (nprobe, min(4 * depth, MAX_HITS)))):
                for row, hits in zip(rows, best(queries[rows], *again) if rows else (), strict=True):
                    found[row] = hits
            return [Hits.best([hits], k) for hits in found]

        # Milvus cannot be told which lists to visit, so `near` takes all of them.
        if search.exact or search.near is not None or not self.approximate:
            return best(search.queries, NLIST, k + _SPARE_HITS)
        nprobe = self._nprobe * (search.effort or 1) * (self._rows_per_match(terms) if terms else 1)
        return best(search.queries, math.ceil(min(nprobe, NLIST)), k + _SPARE_HITS)

    def _terms(self, where: Filter) -> tuple[str, ...]:
        photos, terms = selected_photos(self._collection, where), region_terms(where)
        if photos is not None:
            terms.append(self._photo_term(photos[photos < self._state.stop].tobytes()))
        return tuple(terms)

    def _make_photo_term(self, selected: bytes) -> str:
        every = np.sort(np.array([photo for photo, _, _ in self._collection.names()], np.int64))
        return photo_term(np.frombuffer(selected, np.int64), every[every < self._state.stop])

    def _count_rows_per_match(self, terms: tuple[str, ...]) -> float:
        """The fewer rows a filter lets through, the more lists it takes to find the best of them."""
        matches = self._table.count(expression(self._state.stop, *terms), timeout=_SEARCH_SECONDS)
        return int(self._state.details["rows"]) / max(matches, 1)

    def _load_state(self, timeout: float) -> str:
        try:
            return str(self._table.call("get_load_state", timeout=timeout)["state"].name)
        except RefusedError:
            if self._table.call("has_collection", timeout=timeout):
                raise
            return "NotExist"

    def _inspect_if_due(self, force: bool = False) -> None:
        """One thread inspects. The others wait for it, unless the inspection is only the routine one."""
        if force:
            self._trusted_until = 0.0
        if time.monotonic() > self._trusted_until and self._inspecting.acquire(blocking=not self._trusted_until):
            try:
                if time.monotonic() > self._trusted_until:
                    self._inspect()
                    self._trusted_until = time.monotonic() + _SECONDS_BETWEEN_INSPECTIONS
            except BaseException:
                self._trusted_until = 0.0
                raise
            finally:
                self._inspecting.release()

    def _inspect(self) -> None:
        """Refuse to answer from a table that lacks rows, as that of a restored backup may."""
        state = self._load_state(_SEARCH_SECONDS)
        if state == "NotExist":
            raise UnavailableError(f"Milvus no longer has this collection's index. {REPAIR}")
        if state == "Loading":
            raise UnavailableError("Milvus is still loading the index.")
        if state != "Loaded":
            self._table.call("load_collection")
        if self._table.sample_differs(self._collection, self._state.stop):
            raise DamagedError(f"{FOREIGN} {REPAIR}")
        if is_mirror(self._collection.directory):
            return  # Removals reach Milvus before they reach a mirror, so rows may rightly be gone.
        later = self._table.count(f"id >= {self._state.stop}")
        if self._table.count() - later >= rows_expected(self._collection, self._state):
            return
        held = self._table.count(expression(self._state.stop))  # Slower, but a writer cannot upset it.
        if (lacking := rows_expected(self._collection, self._state) - held) > 0:
            raise UnavailableError(
                f"Milvus lacks {lacking} of this collection's patches. A copy of a collection needs its own index. "
                + REPAIR
            )
