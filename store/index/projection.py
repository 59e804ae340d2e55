"""A probe, as the store needs it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from store.records import FeatureSpace, Floats, Regions


@dataclass(frozen=True, eq=False)
class PhotoCodes:
    """What a probe needs to rescore one photo. The store searches `photo`, and never looks into `regions`."""

    photo: Floats  # (photo_width,)
    regions: NDArray[np.uint8]  # (regions, row_bytes)


class Projection(Protocol):
    """The map from features to the vectors that are searched."""

    @property
    def space(self) -> FeatureSpace: ...

    @property
    def sample_queries(self) -> Floats:
        """Real query vectors, to tune on. Regions are distributed differently, so they cannot stand in."""

    def project(self, regions: Regions) -> Floats:
        """One vector for each of a photo's regions."""

    def save(self, directory: Path) -> None: ...


@runtime_checkable
class CodingProjection(Projection, Protocol):
    """A projection whose codes are stored with the index."""

    @property
    def reads_embeddings(self) -> Sequence[str]:
        """Their names. A photo that gains one of them is projected again."""

    def codes(self, regions: Regions) -> PhotoCodes: ...

    def project_with_codes(self, regions: Regions) -> tuple[Floats, PhotoCodes]:
        """`project` and `codes`, sharing their work."""


def embeddings_read(projection: Projection) -> Sequence[str]:
    return projection.reads_embeddings if isinstance(projection, CodingProjection) else ()
