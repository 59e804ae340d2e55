"""The small interface that every search back end implements."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

import numpy as np
from numpy.typing import NDArray

from store.changes import Revision
from store.collection import Collection
from store.errors import InvalidInputError
from store.manifest import IndexState
from store.progress import Progress
from store.records import FeatureSpace, Floats, Ids, Regions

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
class PhotoCodes:
    """What a probe needs to rescore one photo. The store searches `photo`, and never looks into `regions`."""

    photo: Floats  # (photo_width,)
    regions: NDArray[np.uint8]  # (regions, row_bytes)


class Projection(Protocol):
    """A probe, as the store needs it: the map from features to the vectors that are searched.

    It may also have any of these:

    - `reads_embeddings`, the names of the embeddings that it reads. A photo that gains one is projected again.
    - `codes(regions) -> PhotoCodes`, which are then stored with the index.
    - `project_with_codes(regions) -> (Floats, PhotoCodes)`, if the two share their work.
    """

    @property
    def space(self) -> FeatureSpace: ...

    @property
    def sample_queries(self) -> Floats:
        """Real query vectors, to tune on. Text lies off the regions' distribution, so regions will not do."""

    def project(self, regions: Regions) -> Floats:
        """One vector for each of a photo's regions."""

    def save(self, directory: Path) -> None: ...


class Segment(Protocol):
    """Searches one fixed range of patch ids, from any number of threads."""

    @property
    def approximate(self) -> bool: ...

    def search(self, queries: Floats, k: int, where: Filter, exact: bool) -> list[Hits]:
        """For each query, min(k, matches) hits, all of them matching."""

    def forget(self, removed: Sequence[range]) -> None:
        """Never return these ids again."""

    def ping(self) -> None:
        """Raise UnavailableError if a search would."""


class Backend(Protocol):
    """A module with these functions. It may also have any of these:

    - `UPDATES_PHOTOS = True`, to be given a `previous` index even when `freshness.stale_since` names photos in it
      that must be projected again. Otherwise such an index is built from nothing.
    - `check_format(collection, state)`, which raises NewerFormatError for an index that must not be replaced.
    - `sample_differs(collection, state) -> bool`, a quick, local test for an index of other records.
    """

    def build(
        self,
        collection: Collection,
        projection: Projection,
        revision: Revision,
        previous: IndexState | None,
        device: str,
        progress: Progress,
    ) -> IndexState:
        """Index the collection up to `revision`, without disturbing searches on the published index.

        `previous` was made with the same projection and may be built upon.
        """

    def open_segments(self, collection: Collection, state: IndexState, device: str) -> list[Segment]: ...

    def retire(self, collection: Collection, old: IndexState, new: IndexState | None) -> None:
        """Free what only `old` used. Folders under published/ are removed by the caller."""

    def verify(self, collection: Collection, state: IndexState) -> list[str]:
        """Each way in which the index disagrees with the records."""


def load_backend(name: str) -> Backend:
    if name not in BACKENDS:
        raise InvalidInputError(f"There is no search back end '{name}'. Choose from: {', '.join(BACKENDS)}.")
    return cast(Backend, import_module(BACKENDS[name]))
