"""Segments as LiveIndex searches them: with every filter, with each hit's photo, and with a choice of effort."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from store.collection import Collection
from store.index.base import Filter, Hits, Segment
from store.index.selection import selected_photos
from store.records import Floats


@dataclass(frozen=True, eq=False)
class Search:
    """The arguments of `LiveIndex.search`, which explains them."""

    queries: Floats
    k: int
    where: Filter
    exact: bool = False
    effort: float | None = None
    rescore: bool = True
    near: Floats | None = None


class FullSegment(ABC):
    """A `Segment` that answers a whole `Search`."""

    @property
    @abstractmethod
    def approximate(self) -> bool: ...

    @abstractmethod
    def find(self, search: Search) -> list[Hits]:
        """For each query, min(k, matches) hits with their photos."""

    @abstractmethod
    def forget(self, removed: Sequence[range]) -> None:
        """Must replace its state and not change it in place, since `without` makes a shallow copy."""

    @abstractmethod
    def ping(self) -> None: ...

    def search(self, queries: Floats, k: int, where: Filter, exact: bool) -> list[Hits]:
        return self.find(Search(queries, k, where, exact))

    def without(self, removed: Sequence[range]) -> Self:
        """Searches that are under way go on with the segment as it was."""
        other = copy(self)
        other.forget(removed)
        return other


class AdaptedSegment(FullSegment):
    """Adds to another back end's plain `Segment` what it need not know: photos, dates and where photos have moved."""

    def __init__(self, collection: Collection, segment: Segment) -> None:
        self._collection, self._segment = collection, segment

    @property
    def approximate(self) -> bool:
        return self._segment.approximate

    def forget(self, removed: Sequence[range]) -> None:
        self._segment.forget(removed)

    def ping(self) -> None:
        self._segment.ping()

    def find(self, search: Search) -> list[Hits]:
        where = replace(search.where, taken_from=None, taken_to=None)
        if self._collection.revision().changes:
            where = replace(where, root=None, folder=None)
        wanted = None if where == search.where else selected_photos(self._collection, search.where)
        exact, depth = search.exact or search.near is not None, search.k
        while True:
            found, results = self._segment.search(search.queries, depth, where, exact), []
            for hits in found:
                patches = self._collection.patches(hits.ids)
                photos = np.array([patch.photo.id if patch else -1 for patch in patches], np.int64)
                kept = np.flatnonzero(photos >= 0 if wanted is None else np.isin(photos, wanted))[: search.k]
                results.append(Hits(hits.ids[kept], hits.scores[kept], photos[kept]))
            if all(len(kept) == search.k or len(hits) < depth for kept, hits in zip(results, found, strict=True)):
                return results
            depth *= 4
