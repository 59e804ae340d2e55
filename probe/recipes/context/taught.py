"""A term that has learned from marks. What it learned is linear in the codes, so it also guides the index."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from probe.concepts.learner import Correction
from probe.concepts.teaching import Described, Known
from probe.recipes.context.judging import Judge, Logits, RegionTerm
from probe.recipes.context.likeness import Likeness
from probe.recipes.context.retrieve import NO_HINTS, Hints
from probe.recipes.context.visual.codes import Coder
from probe.recipes.context.visual.photos import Photos
from probe.recipes.context.visual.products import Factors, Multiplier
from probe.retrieval.calibration import log_sigmoid, logit_of_log, sigmoid
from probe.retrieval.codes import CodeRescorer, proposed
from probe.retrieval.scope import Scope
from probe.retrieval.stages import Candidates, Stages
from store.index import Hits
from store.records import Floats, Ids, Regions
from store.vectors import unit

_RIGHT, _WRONG = np.float32(9), np.float32(-20)  # The least logit of a right example, and the most of a wrong one.
_SPREADS = 9.0, 5.0  # Of the prior in logits, for the detector's side of the looks and for the embedder's.
_LEAST_SLOPE = 0.1
_PHOTOS_PER_STEP = 128


@dataclass(frozen=True, eq=False)
class TaughtTerm:
    """`start` is the term that was corrected. `split` is where the detector's side of the looks ends.

    `described` is the plain word with what a caption says of it, as in "a red hardhat". It adds the chance of that.
    """

    start: RegionTerm
    correction: Correction
    known: Known | None
    split: int
    calibrated: bool
    described: RegionTerm | None = None

    @property
    def tokens(self) -> tuple[str, ...]:
        return (self.described or self.start).tokens

    def stages(self, scope: Scope) -> Stages:
        judge = self.judge(scope)
        ahead = Multiplier(judge.factors)
        rescore = CodeRescorer(lambda block: judge.logits(Photos(block, ahead)).whole)
        return Stages(judge.retrieve, rescore, None, sigmoid if self.calibrated else None, judge.explain)

    def judge(self, scope: Scope, lean: Likeness | None = None) -> Judge:
        correction, known = self.correction, self.known
        own = Factors(*np.split(np.array([correction.looks, correction.familiar]), [self.split], axis=1))
        learned = Likeness(own.detector[0], own.region[0])
        lean = (learned + lean if lean else learned) * (1 / max(correction.slope, _LEAST_SLOPE))
        start, described = self.start.judge(scope, lean), self.described and self.described.judge(scope, lean)

        def logits(photos: Photos) -> Logits:
            products = zip(photos.products(own), photos.scalars.unit_steps, strict=True)
            looks, familiar = np.add(*(side * steps for side, steps in products))
            kind = correction.of_products(looks, familiar, start.logits(photos).whole)
            if known:
                right, wrong = (_among(photos.block.ids, side) for side in (known.right, known.wrong))
                kind[right], kind[wrong] = _RIGHT + np.logaddexp(0, kind[right]), np.minimum(kind[wrong], _WRONG)
            if not described:
                return Logits(kind, kind)
            plain, whole = map(log_sigmoid, described.logits(photos))
            return Logits(kind, logit_of_log(log_sigmoid(kind) + np.minimum(whole - plain, 0)))

        def retrieve(scope: Scope, depth: int, hints: Hints = NO_HINTS) -> Candidates | None:
            found = (described or start).retrieve(scope, depth, hints)
            if not (found and known and len(known.best_photos)):
                return found
            return _with_known(found, known.right, known.best_photos[:depth])

        factors = [own, *start.factors, *(described.factors if described else ())]
        return Judge(
            retrieve, (described or start).query, factors, logits, start.explain, known.holding if known else None
        )


@dataclass(frozen=True, eq=False)
class TeachableTerm:
    term: RegionTerm
    scope: Scope
    coder: Coder
    calibrated: bool
    can_fade = True

    def describe(self, photos: Sequence[int], only: Ids | None = None) -> Described:
        wanted = np.unique(np.array(photos, np.int64))
        found = [(wanted[:0], self.looks([]), np.empty(0, np.float32))]
        for some in np.split(wanted, range(_PHOTOS_PER_STEP, len(wanted), _PHOTOS_PER_STEP)):
            self.scope.pause()
            if len(block := self.scope.index.gather(some)):
                codes, rows = Photos(block, Multiplier(self._judge.factors)), np.arange(len(block.ids))
                rows = rows if only is None else rows[_among(block.ids, only)]
                looks, steps = codes.vectors(rows).astype(np.float32), codes.scalars.unit_steps[:, rows, None]
                looks[:, : self._split] *= steps[0]
                looks[:, self._split :] *= steps[1]
                found.append((block.ids[rows], looks, self._judge.logits(codes).whole[rows]))
        return Described(*map(np.concatenate, zip(*found, strict=True)))

    def looks(self, regions: Sequence[Regions]) -> Floats:
        sides = (np.hstack([unit(each.detector), unit(each.region)]) for each in map(self.coder.vectors, regions))
        return np.concatenate([np.empty((0, self._split + self.coder.region.text.shape[1])), *sides], dtype=np.float32)

    def spread(self, looks: Floats) -> Floats:
        prior, sides = np.zeros((looks.shape[1],) * 2, np.float32), (slice(self._split), slice(self._split, None))
        for side, basis, spread in zip(sides, (self.coder.detector, self.coder.region), _SPREADS, strict=True):
            lengths = np.linalg.norm(looks[:, side] @ basis.evening, axis=1)
            prior[side, side] = basis.evening * (spread / lengths[lengths > 0].mean() if lengths.any() else 0)
        return prior

    def corrected(self, correction: Correction, known: Known | None) -> TaughtTerm:
        return TaughtTerm(self.term, correction, known, self._split, self.calibrated)

    @property
    def _split(self) -> int:
        return int(self.coder.detector.text.shape[1])

    @cached_property
    def _judge(self) -> Judge:
        return self.term.judge(self.scope)


def _among(ids: Ids, ascending: Ids) -> np.ndarray:
    return ascending.take(np.searchsorted(ascending, ids), mode="clip") == ids if len(ascending) else ids < 0


def _with_known(found: Candidates, right: Ids, photos: Ids) -> Candidates:
    """With those photos of right examples. Whether a further round is needed depends on the other hits."""

    def after(earlier: Candidates, best: Hits) -> Candidates | None:
        assert best.photos is not None
        new = ~_among(best.ids, right)
        if (more := earlier.more(Hits(best.ids[new], best.scores[new], best.photos[new]))) is None:
            return None
        return Candidates(proposed(np.setdiff1d(more.hits.ids, photos)), more=partial(after, more))

    return Candidates(proposed(np.concatenate([found.hits.ids, photos])), more=partial(after, found))
