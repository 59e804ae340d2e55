"""The small interface that every search back end implements."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Protocol, cast

import numpy as np

from store.collection import Collection
from store.errors import InvalidInputError
from store.index.building import Build
from store.manifest import IndexState
from store.records import Floats, Ids

# Each module offers the functions of `Backend`.
BACKENDS = {"faiss": "store.index.faiss.backend", "milvus": "store.index.milvus.backend"}


@dataclass(frozen=True)
class Filter:
    """Which patches may be returned. Labels ignore case; a folder is a path under its root.

    The two times are inclusive and in the form of `Photo.taken`. A photo without a date matches neither.
    """

    labels: tuple[str, ...] = ()
    root: str | None = None
    folder: str | None = None
    min_confidence: float | None = None
    taken_from: str | None = None
    taken_to: str | None = None
    photos: frozenset[int] | None = None  # By id.

    @property
    def path_prefix(self) -> str:
        folder = (self.folder or "").strip("/")
        return f"{folder}/" if folder else ""


@dataclass(frozen=True, eq=False)
class Hits:
    """Best first; equal scores in order of id. `photos` is the id of each hit's photo, where the source knows it."""

    ids: Ids
    scores: Floats
    photos: Ids | None = None

    def __len__(self) -> int:
        return len(self.ids)

    @classmethod
    def best(cls, found: Sequence["Hits"], k: int) -> "Hits":
        ids = np.concatenate([np.empty(0, np.int64), *(hits.ids for hits in found)])
        scores = np.concatenate([np.empty(0, np.float32), *(hits.scores for hits in found)])
        order = np.lexsort((ids, -scores))[:k]
        photos = [hits.photos for hits in found if hits.photos is not None]
        if len(photos) < len(found):
            return cls(ids[order], scores[order])
        return cls(ids[order], scores[order], np.concatenate([np.empty(0, np.int64), *photos])[order])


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


class Segment(Protocol):
    """Searches one fixed range of patch ids, from any number of threads."""

    @property
    def approximate(self) -> bool: ...

    def search(self, search: Search) -> list[Hits]:
        """For each query, min(k, matches) hits with their photos."""

    def without(self, removed: Sequence[range]) -> "Segment":
        """A segment that never returns those ids. This one stays as it is, for searches that are under way."""

    def ping(self) -> None:
        """Raise UnavailableError if a search would."""


class Backend(Protocol):
    """A module with these functions."""

    def build(self, build: Build) -> IndexState:
        """Must not disturb searches on the published index."""

    def open_segments(self, collection: Collection, state: IndexState, device: str) -> list[Segment]: ...

    def retire(self, collection: Collection, old: IndexState, new: IndexState | None) -> None:
        """Free what only `old` used. Folders under published/ are removed by the caller."""

    def verify(self, collection: Collection, state: IndexState) -> list[str]:
        """Each way in which the index disagrees with the records."""

    def check_format(self, collection: Collection, state: IndexState) -> None:
        """Raise NewerFormatError for an index that a later release made, which must not be replaced."""

    def sample_differs(self, collection: Collection, state: IndexState) -> bool:
        """Whether a few of the index's local rows describe other patches than the records do."""


def load_backend(name: str) -> Backend:
    if name not in BACKENDS:
        raise InvalidInputError(f"There is no search back end '{name}'. Choose from: {', '.join(BACKENDS)}.")
    return cast(Backend, import_module(BACKENDS[name]))
