"""Searching the codes: by a word in its caption, by a caption alone, and by an example."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from probe.recipes.context.codes import Meanings, RegionVectors
from probe.recipes.context.photos import Photos
from probe.recipes.context.reading import CaptionReading
from probe.recipes.context.scoring import Evidence, Query
from probe.recipes.context.senses import Marked
from probe.retrieval.base import Example, Scope
from probe.retrieval.calibration import Calibration
from probe.retrieval.galleries import top
from probe.retrieval.pipeline import FIRST_DEPTH
from store.index import Hits, PhotoBlock
from store.index.rows import Mask
from store.records import Floats, Ids
from store.vectors import cosines, unit

if TYPE_CHECKING:
    from probe.recipes.context.model import Model

_ROWS_PER_STEP = 8192
_PHOTOS_PER_STEP = 128
_PAGE = 10
_HITS_LEARNED_FROM = 256
_RIGHT, _WRONG, _USUAL_COSINE = 8.0, 4.0, 0.4

_Scoring = Callable[[Scope, PhotoBlock, Mask], tuple[Mask, Floats]]
"""From a block's allowed regions to those of them that got a score, and their scores."""


@dataclass(eq=False)
class Rescorer(ABC):
    """Scores every region of the photos that the index proposes or, in an exact search, of all photos.

    It remembers its work, so it serves one scope.
    """

    _everything: Hits | None = field(default=None, init=False)

    @abstractmethod
    def scores(self, scope: Scope, block: PhotoBlock) -> Floats: ...

    @abstractmethod
    def proposed_hits(self, scope: Scope, depth: int) -> Hits | None:
        """Those of photos that hold at least `depth` matches, if there are as many. None asks for all photos."""

    def best(self, scope: Scope, depth: int) -> Hits:
        index = scope.gallery.index
        if index.approximate and not scope.exact and (hits := self.proposed_hits(scope, depth)) is not None:
            return top(hits, depth)
        if self._everything is None:
            self._everything = self._scored(scope, index.blocks(scope.where, _ROWS_PER_STEP), self._all_scores)
        return top(self._everything, depth)

    def probabilities(self, scores: Floats) -> Floats | None:
        return None

    def _all_scores(self, scope: Scope, block: PhotoBlock, allowed: Mask) -> tuple[Mask, Floats]:
        return allowed, self.scores(scope, block)[allowed]

    def _of_photos(self, scope: Scope, photos: Ids, scoring: _Scoring | None = None) -> Hits:
        photos = np.unique(photos)
        steps = np.split(photos, range(_PHOTOS_PER_STEP, len(photos), _PHOTOS_PER_STEP))
        return self._scored(scope, map(scope.gallery.index.gather, steps), scoring or self._all_scores)

    def _scored(self, scope: Scope, blocks: Iterator[PhotoBlock], scoring: _Scoring) -> Hits:
        found = [(np.empty(0, np.int64), np.empty(0, np.float32), np.empty(0, np.int64))]
        for block in filter(len, blocks):
            if len(found) > 1:
                scope.pause()
            kept, scores = scoring(scope, block, scope.gallery.index.allowed(block, scope.where))
            found.append((block.ids[kept], scores, block.photos.repeat(block.counts)[kept]))
        return Hits(*map(np.concatenate, zip(*found, strict=True)))


@dataclass(frozen=True, eq=False)
class Likeness:
    """A weighted sum of cosines to some regions, in the detector's and in the embedder's vectors."""

    detector: Floats
    region: Floats
    offset: float = 0.0

    @classmethod
    def to(
        cls, regions: Sequence[tuple[RegionVectors, int]], weights: Sequence[float], offset: float = 0
    ) -> "Likeness":
        """Each region is a photo and a row of it."""
        sides = [unit(np.array([getattr(of, side)[row] for of, row in regions])) for side in ("detector", "region")]
        shares = np.divide(np.array(weights, np.float32), np.maximum(sum(side.any(axis=1) for side in sides), 1))
        return cls(shares @ sides[0], shares @ sides[1], offset)

    def __call__(self, photos: Photos) -> Floats:
        products = np.vstack(photos.products(self.detector[None], self.region[None]))
        likeness: Floats = (products * photos.scalars.unit_steps).sum(axis=0) + np.float32(self.offset)
        return likeness


@dataclass(eq=False)
class CaptionScorer(Rescorer):
    model: "Model"
    reading: CaptionReading
    context: float
    calibration: Calibration | None
    marks: Likeness | None = None
    right: Sequence[Example] = ()
    wrong: Sequence[Example] = ()
    _query: Query | None = field(default=None, init=False)

    def query(self, index: Any) -> Query:
        if self._query is None:
            self._query = self.model.query(self.reading, self.context, index, marked=self._marked(index))
        return self._query

    def _marked(self, index: Any) -> Marked | None:
        if not (examples := [*self.right, *self.wrong]):
            return None
        block = index.gather([each.photo for each in examples])
        ids = np.array([(each.photo or 0) + each.row for each in examples])
        live, right = np.isin(ids, block.ids), np.arange(len(ids)) < len(self.right)
        return Marked(block, np.searchsorted(block.ids, ids[live]), right[live])

    def scores(self, scope: Scope, block: PhotoBlock) -> Floats:
        photos = Photos(block)
        scores = self.model.scoring(self.query(scope.gallery.index), photos)
        return scores + self.marks(photos) if self.marks else scores

    def _promising_scores(self, scope: Scope, block: PhotoBlock, allowed: Mask) -> tuple[Mask, Floats]:
        evidence = Evidence(self.query(scope.gallery.index), Photos(block), self.model.first_stage)
        kept = evidence.narrow(allowed, self.model.breadth.margin * max(self.context, 1))
        return kept, self.model.scoring.scores(evidence)

    def proposed_hits(self, scope: Scope, depth: int) -> Hits:
        """Where the best hits came late in the proposals, better ones may have been missed. The index is then asked
        again, with a query that is learned from the scores so far, until the first page has only early ones."""
        queries = self.model.index_queries(self.query(scope.gallery.index))
        if self.marks:
            queries = np.vstack([queries, queries[0] + self.model.likeness_query(self.marks)])
        proposals = self._proposals(scope, queries, depth)
        scored, early = np.concatenate(proposals), _first_halves(proposals)
        scoring = self._promising_scores if depth <= FIRST_DEPTH and not self.marks else self._all_scores
        hits = self._of_photos(scope, scored, scoring)
        if len(hits) < depth:
            hits = self._of_photos(scope, scored)
        for widening in self.model.breadth.widenings if depth <= FIRST_DEPTH else ():
            hits = top(hits, _HITS_LEARNED_FROM)
            if np.isin(_photos(hits)[:_PAGE], early).all():
                break
            scope.pause()
            proposals = self._proposals(scope, self._learned_queries(scope, hits), widening * depth)
            new = np.setdiff1d(np.concatenate(proposals), scored)
            hits = Hits.best([hits, self._of_photos(scope, new, scoring)], _HITS_LEARNED_FROM)
            scored, early = np.concatenate([scored, new]), np.concatenate([scored, _first_halves(proposals)])
        return hits

    def _learned_queries(self, scope: Scope, hits: Hits) -> Floats:
        """One query, or none if all the hits' photos have just been removed."""
        index = scope.gallery.index
        block, meanings = index.gather(hits.photos), self.query(index).meanings
        if not (live := np.isin(hits.ids, block.ids)).any():
            return self.model.sample_queries[:0]
        if marks := self.marks:
            marked = Meanings(marks.detector[None], meanings.offset[:1], marks.region[None], 0 * meanings.photo[:1])
            meanings = Meanings.join(meanings, marked)
        regions = Photos(block.only(np.searchsorted(block.ids, hits.ids[live])))
        return self.model.learned_query(meanings, regions, hits.scores[live])[None]

    def _proposals(self, scope: Scope, queries: Floats, depth: int) -> list[Ids]:
        """Lists of photos, each with its most promising first: those of each query's regions, and the caption's."""
        index, breadth = scope.gallery.index, self.model.breadth
        effort = breadth.effort * math.sqrt(depth / FIRST_DEPTH)
        found = index.search(queries, breadth.regions * depth, scope.where, effort=effort, rescore=False)
        photos = [_first_distinct(_photos(hits), math.ceil(breadth.photos * depth)) for hits in found]
        fitting = index.search_photos(self.reading.caption[None], depth, scope.where)[0].ids if self.context else ()
        return [*photos, np.array(fitting, np.int64)]

    def probabilities(self, scores: Floats) -> Floats | None:
        return self.calibration(scores) if self.calibration else None

    def score(self, scope: Scope, examples: Sequence[Example]) -> Floats:
        block = scope.gallery.index.gather([each.photo for each in examples])
        found = dict(zip(block.ids.tolist(), self.scores(scope, block).tolist(), strict=True)) if len(block) else {}
        return np.array([found.get((each.photo or 0) + each.row, 0) for each in examples], np.float32)

    def refined(self, right: Sequence[Example], wrong: Sequence[Example]) -> "CaptionScorer":
        """A region of the usual likeness to all the marks keeps its score, and so its probability."""
        weights = [_RIGHT / max(len(right), 1)] * len(right) + [-_WRONG / max(len(wrong), 1)] * len(wrong)
        if not weights:
            return self
        photos = {id(each.regions): each.regions for each in (*right, *wrong)}
        vectors = {key: self.model.coder.vectors(regions) for key, regions in photos.items()}
        marked = [(vectors[id(each.regions)], each.row) for each in (*right, *wrong)]
        marks = Likeness.to(marked, weights, -_USUAL_COSINE * sum(weights))
        return replace(self, marks=marks, right=right, wrong=wrong)


@dataclass(eq=False)
class ExampleScorer(Rescorer):
    """The index can find a region's neighbours only by its whole vector, `projected`. Without it, all are scored."""

    model: "Model"
    likeness: Likeness
    projected: Floats | None
    photo: int | None
    photo_vector: Floats

    def scores(self, scope: Scope, block: PhotoBlock) -> Floats:
        return self.likeness(Photos(block))

    def proposed_hits(self, scope: Scope, depth: int) -> Hits | None:
        if self.projected is None:
            return None
        query, near = self.model.likeness_query(self.likeness)[None], self.projected[None]
        (hits,) = scope.gallery.index.search(query, 6 * depth, scope.where, effort=4, rescore=False, near=near)
        # The index ranks by products, in which longer vectors can crowd out the region's own copy.
        (alike,) = scope.gallery.index.search_photos(self.photo_vector[None], depth // 4, scope.where)
        own = [] if self.photo is None else [self.photo]
        return self._of_photos(scope, np.concatenate([hits.photos, alike.ids, own]).astype(np.int64))


@dataclass(eq=False)
class FeatureScorer(Rescorer):
    """For a bare feature of a detector whose features the codes do not hold. It reads every photo's record."""

    feature: np.ndarray

    def scores(self, scope: Scope, block: PhotoBlock) -> Floats:
        stored = zip(map(scope.gallery.regions, block.photos.tolist()), block.counts.tolist(), strict=True)
        return np.concatenate([cosines(r.features, self.feature) if r else -np.ones(n, np.float32) for r, n in stored])

    def proposed_hits(self, scope: Scope, depth: int) -> None:
        return None


@dataclass(frozen=True, eq=False)
class PhotoScorer:
    """Whole photos, by the embedder's cosine to the caption, less that of an average photo."""

    caption: Floats

    def best(self, scope: Scope, depth: int) -> Hits:
        hits: Hits = scope.gallery.index.search_photos(self.caption[None], depth, scope.where)[0]
        return hits

    def probabilities(self, scores: Floats) -> None:
        return None


def _photos(hits: Hits) -> Ids:
    assert hits.photos is not None
    return hits.photos


def _first_distinct(values: Ids, count: int) -> Ids:
    return values[np.sort(np.unique(values, return_index=True)[1])[:count]]


def _first_halves(lists: Sequence[Ids]) -> Ids:
    return np.concatenate([each[: len(each) // 2] for each in lists])
