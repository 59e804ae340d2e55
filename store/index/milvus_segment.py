"""Searching a published Milvus table, which a writer may meanwhile be adding to and deleting from."""

import math
import time
from collections.abc import Sequence
from functools import lru_cache

from store.collection import Collection
from store.errors import UnavailableError
from store.index.base import Filter, Hits
from store.index.milvus_server import QUICK_SECONDS, RefusedError
from store.index.milvus_table import LISTS, Table, expression
from store.manifest import IndexState
from store.mirror_state import is_mirror
from store.parts import REPAIR
from store.records import Floats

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
        self._probes_for = lru_cache(256)(self._widened)

    @property
    def approximate(self) -> bool:
        return self._probes < LISTS

    def forget(self, removed: Sequence[range]) -> None:
        """Each range is one photo's patches, and starts with its id."""
        self._forgotten += tuple(ids.start for ids in removed if ids.start < self._state.stop)

    def ping(self) -> None:
        if self._load_state(QUICK_SECONDS) != "Loaded" or time.monotonic() > self._trusted_until:
            self._inspect()

    def search(self, queries: Floats, k: int, where: Filter, exact: bool) -> list[Hits]:
        if time.monotonic() < self._trusted_until:
            try:
                return self._search(queries, k, where, exact)
            except RefusedError:
                pass  # After a restart, the table may have to be loaded again.
        self._inspect()
        return self._search(queries, k, where, exact)

    def _search(self, queries: Floats, k: int, where: Filter, exact: bool) -> list[Hits]:
        settled = time.monotonic() - self._opened > _SETTLING_SECONDS
        options = {"timeout": _SEARCH_SECONDS, "consistency_level": "Bounded" if settled else "Strong"}
        matching = expression(self._state.stop, where, self._forgotten)
        probes = LISTS if exact else self._probes_for(where)
        found = self._table.search(queries, k, matching, probes, **options)
        short = [row for row, hits in enumerate(found) if len(hits) < k and probes < LISTS]
        for row, hits in zip(short, self._table.search(queries[short], k, matching, LISTS, **options), strict=True):
            found[row] = hits
        return found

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

    def _inspect(self) -> None:
        """Refuse to answer from a table that lacks rows, as that of a restored backup may."""
        self._trusted_until = 0.0
        state = self._load_state(_SEARCH_SECONDS)
        if state == "NotExist":
            raise UnavailableError(f"Milvus no longer has this collection's index. {REPAIR}")
        if state == "Loading":
            raise UnavailableError("Milvus is still loading the index.")
        if state != "Loaded":
            self._table.call("load_collection", timeout=_SEARCH_SECONDS)
        # Counted before the records are read, where a removal arrives first. At a mirror it arrives last.
        held = self._table.count(expression(self._state.stop), timeout=_SEARCH_SECONDS)
        lacking = rows_expected(self._collection, self._state) - held
        if lacking > 0 and not is_mirror(self._collection.directory):
            raise UnavailableError(
                f"Milvus lacks {lacking} of this collection's patches. A copy of a collection needs its own index. "
                + REPAIR
            )
        self._trusted_until = time.monotonic() + _SECONDS_BETWEEN_INSPECTIONS
