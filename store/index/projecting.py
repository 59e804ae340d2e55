"""Calling a Projection, with or without the parts of it that are optional."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from store.collection import Collection
from store.index.base import PhotoCodes, Projection
from store.progress import Progress
from store.records import FeatureSpace, Floats, Regions, StoredPhoto

Projected = tuple[StoredPhoto, Regions, Floats]


def embeddings_read(projection: Projection) -> frozenset[str]:
    return frozenset(getattr(projection, "reads_embeddings", ()))


def offers_codes(projection: Projection) -> bool:
    return callable(getattr(projection, "codes", None))


def project_with_codes(projection: Any, regions: Regions) -> tuple[Floats, PhotoCodes]:
    both: tuple[Floats, PhotoCodes]
    if hasattr(projection, "project_with_codes"):
        both = projection.project_with_codes(regions)
    else:
        both = projection.project(regions), projection.codes(regions)
    return both


class ProjectionKeepingCodes:
    """Given to a back end in place of a projection with codes, so that one computation yields vectors and codes."""

    def __init__(self, projection: Projection, keep: Callable[[StoredPhoto, Regions, PhotoCodes], None]) -> None:
        self._projection, self._keep = projection, keep
        self.space: FeatureSpace = projection.space
        self.sample_queries: Floats = projection.sample_queries
        self.reads_embeddings = embeddings_read(projection)

    def project(self, regions: Regions) -> Floats:
        return self._projection.project(regions)

    def save(self, directory: Path) -> None:
        self._projection.save(directory)

    def project_photo(self, photo: StoredPhoto, regions: Regions) -> Floats:
        vectors, codes = project_with_codes(self._projection, regions)
        self._keep(photo, regions, codes)
        return vectors


def projected(projection: Projection, photos: Iterable[tuple[StoredPhoto, Regions]]) -> Iterator[Projected]:
    """The photos that have regions, each with its vectors."""
    for photo, regions in photos:
        if not len(regions):
            continue
        if isinstance(projection, ProjectionKeepingCodes):
            yield photo, regions, projection.project_photo(photo, regions)
        else:
            yield photo, regions, projection.project(regions)


def scan_with_progress(
    collection: Collection, start: int, stop: int, stage: str, progress: Progress
) -> Iterator[tuple[StoredPhoto, Regions]]:
    for photo, regions in collection.scan(start, stop):
        yield photo, regions
        progress(stage, photo.patch_ids.stop - start, stop - start)
