"""Searching by example."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from probe.recipes.context.visual.codes import RegionVectors
from probe.recipes.context.visual.photos import Photos
from probe.recipes.context.visual.products import Factors
from probe.retrieval.codes import CodeRescorer, proposed
from probe.retrieval.scope import Scope
from probe.retrieval.stages import Candidates
from store.index import Hits, PhotoBlock
from store.records import Floats
from store.vectors import cosines, unit

_REGIONS_PER_HIT, _EFFORT = 6, 4


@dataclass(frozen=True, eq=False)
class Likeness:
    """A weighted sum of cosines to some regions, in the detector's and in the embedder's vectors."""

    detector: Floats
    region: Floats

    @classmethod
    def to(cls, vectors: RegionVectors, row: int) -> "Likeness":
        """The mean of the cosines to one region, of which there is only one without embeddings."""
        detector, region = unit(vectors.detector[row]), unit(vectors.region[row])
        return cls(detector, region) * (1 / max(int(detector.any()) + int(region.any()), 1))

    def __add__(self, other: "Likeness") -> "Likeness":
        return Likeness(self.detector + other.detector, self.region + other.region)

    def __mul__(self, factor: float) -> "Likeness":
        return Likeness(self.detector * np.float32(factor), self.region * np.float32(factor))

    @cached_property
    def factors(self) -> Factors:
        return Factors(self.detector[None], self.region[None])

    def __call__(self, photos: Photos) -> Floats:
        products = np.vstack(photos.products(self.factors))
        likeness: Floats = (products * photos.scalars.unit_steps).sum(axis=0)
        return likeness


@dataclass(frozen=True, eq=False)
class NeighbourRetriever:
    """`projected` is the example's own vector in the index, and `photo` the id of its photo, if that is stored."""

    query: Floats
    projected: Floats
    photo: int | None
    photo_vector: Floats

    def __call__(self, scope: Scope, depth: int) -> Candidates | None:
        if not scope.approximate:
            return None
        count, near = _REGIONS_PER_HIT * depth, self.projected[None]
        (hits,) = scope.index.search(self.query[None], count, scope.where, effort=_EFFORT, rescore=False, near=near)
        # The index ranks by products, in which longer vectors can crowd out the region's own copy.
        (alike,) = scope.index.search_photos(self.photo_vector[None], depth // 4, scope.where)
        assert hits.photos is not None
        return Candidates(
            proposed(np.concatenate([hits.photos, alike.ids, [] if self.photo is None else [self.photo]]))
        )


def every_photo(scope: Scope, depth: int) -> None:
    """The retriever for an example that has no whole vector, without which the index cannot find its neighbours."""


@dataclass(frozen=True, eq=False)
class FeatureRescorer:
    """By the cosine to a feature that the codes do not hold. It reads every photo's record."""

    feature: np.ndarray

    def __call__(self, scope: Scope, candidates: Candidates | None, needed: int) -> Hits:
        def scores(block: PhotoBlock) -> Floats:
            stored = zip(map(scope.gallery.regions, block.photos.tolist()), block.counts.tolist(), strict=True)
            return np.concatenate([cosines(r.features, self.feature) if r else -np.ones(n, "f4") for r, n in stored])

        return CodeRescorer(scores)(scope, candidates, needed)
