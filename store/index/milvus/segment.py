"""Searching a published Milvus table, which a writer may meanwhile be adding to and deleting from."""

import math
import threading
import time
from collections.abc import Sequence
from functools import lru_cache

from store.collection import Collection
from store.errors import UnavailableError
from store.index.base import Filter, Hits
from store.index.milvus.server import QUICK_SECONDS, RefusedError
from store.index.milvus.table import LISTS, MAX_HITS, Table, expression
from store.manifest import IndexState
from store.mirror.state import is_mirror
from store.parts import REPAIR
from store.records import Floats

_SPARE_HITS = 4
_SEARCH_SECONDS = 30.0
_SECONDS_BETWEEN_INSPECTIONS = 60.0
_SETTLING_SECONDS = 30.0  # Milvus's cheaper, bounded consistency may lag a write by 5 s.


def rows_expected(collection: Collection, state: IndexState) -> int:
    """How many of the rows that were published are still in the records."""
    removed = collection.removals(state.removals, collection.revision().removals)
    return int(state.details["rows"]) - sum(len(ids) for ids in removed if ids.start < state.stop)


class MilvusSegment:
    """Opening contacts nothing, so a server can start while Milvus is down."""

    def __init__(self, collection: Collection, state: IndexState, table: Table) -> None:
        self._collection, self._state, self._table = collection, state, table
        self._probes: int = state.details["probes"]
        self._forgotten: tuple[int, ...] = ()
        self._opened, self._trusted_until = time.monotonic(), 0.0
        self._inspecting = threading.Lock()
        self._probes_for = lru_cache(256)(self._widened)

    @property
    def approximate(self) -> bool:
        return self._probes < LISTS

    def forget(self, removed: Sequence[range]) -> None:
        """Each range is one photo's patches, and starts with its id."""
        self._forgotten += tuple(ids.start for ids in removed if ids.start < self._state.stop)

    def ping(self) -> None:
        self._inspect_if(self._load_state(QUICK_SECONDS) != "Loaded")

    def search(self, queries: Floats, k: int, where: Filter, exact: bool) -> list[Hits]:
        self._inspect_if(doubted=False)
        try:
            return self._search(queries, k, where, exact)
        except RefusedError:
            if self._load_state(QUICK_SECONDS) == "Loaded":
                raise
        self._inspect_if(doubted=True)  # After a restart, the table may have to be loaded again.
        return self._search(queries, k, where, exact)

    def _search(self, queries: Floats, k: int, where: Filter, exact: bool) -> list[Hits]:
        settled = time.monotonic() - self._opened > _SETTLING_SECONDS
        options = {"timeout": _SEARCH_SECONDS, "consistency_level": "Bounded" if settled else "Strong"}
        matching = expression(self._state.stop, where, self._forgotten)

        def best(queries: Floats, probes: int, depth: int) -> list[Hits]:
            """Looks again where too few were found, or where Milvus chose among equal scores, as copies have."""
            found = self._table.search(queries, depth, matching, probes, **options)
            short = [row for row, hits in enumerate(found) if len(hits) < k and probes < LISTS]
            full = [row for row, hits in enumerate(found) if len(hits) == depth < MAX_HITS]
            tied = [row for row in full if found[row].scores[k - 1] == found[row].scores[-1]]
            for rows, again in ((short, (LISTS, depth)), (tied, (probes, min(4 * depth, MAX_HITS)))):
                for row, hits in zip(rows, best(queries[rows], *again) if rows else (), strict=True):
                    found[row] = hits
            return [Hits.best([hits], k) for hits in found]

        return best(queries, LISTS if exact else self._probes_for(where), k + _SPARE_HITS)

    def _widened(self, where: Filter) -> int:
        """The fewer rows a filter lets through, the more lists it takes to find the best of them."""
        if where == Filter() or not self.approximate:
            return self._probes
        matches = self._table.count(expression(self._state.stop, where), timeout=_SEARCH_SECONDS)
        return min(math.ceil(self._probes * int(self._state.details["rows"]) / max(matches, 1)), LISTS)

    def _load_state(self, timeout: float) -> str:
        try:
            return str(self._table.call("get_load_state", timeout=timeout)["state"].name)
        except RefusedError:
            if self._table.call("has_collection", timeout=timeout):
                raise
            return "NotExist"

    def _inspect_if(self, doubted: bool) -> None:
        """One thread inspects. The others wait for it, unless the inspection is only the routine one."""
        if doubted:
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
