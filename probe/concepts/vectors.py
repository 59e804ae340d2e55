"""Teaching a term whose scores in the index are final. What is learned is added to its vector."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from probe.concepts.learner import Correction
from probe.concepts.teaching import Described, Known
from probe.retrieval.calibration import Calibration
from probe.retrieval.scope import Scope
from probe.retrieval.vectors import DotProductTerm
from store import Regions
from store.records import Floats, Ids

_SPREAD = np.float32(6)  # In logits, for looks of the usual length.
_ASSUMED = Calibration(2, -4)  # From a score in standard deviations to a logit, for a probe without a calibration.


@dataclass(eq=False)
class TeachableVector:
    """The first regions that it sees fix the scales, since no two probes' vectors have the same."""

    term: DotProductTerm
    scope: Scope
    project: Callable[[Regions], Floats]
    _scales: tuple[float, Calibration] | None = None
    can_fade = False

    def describe(self, photos: Sequence[int], only: Ids | None = None) -> Described:
        found = [(np.empty(0, np.int64), self.term.vector[None][:0])]
        for photo in sorted(set(photos)):
            self.scope.pause()
            if regions := self.scope.gallery.regions(photo):
                found.append((photo + np.arange(len(regions)), self.project(regions)))
        ids, vectors = map(np.concatenate, zip(*found, strict=True))
        length, curve = self._scales_of(vectors)
        ids, vectors = (each if only is None else each[np.isin(ids, only)] for each in (ids, vectors))
        return Described(ids, vectors / np.float32(length), curve.logits(vectors @ self.term.vector))

    def looks(self, regions: Sequence[Regions]) -> Floats:
        vectors: Floats = np.concatenate(list(map(self.project, regions)))
        return vectors / np.float32(self._scales_of(vectors)[0])

    def spread(self, looks: Floats) -> Floats:
        return _SPREAD * np.eye(looks.shape[1], dtype=np.float32)

    def corrected(self, correction: Correction, known: Known | None) -> DotProductTerm:
        slope, (length, curve) = correction.slope, self._scales_of(self.term.vector[None][:0])
        vector = (slope * curve.slope * self.term.vector + correction.looks / length).astype(np.float32)
        calibration = self.term.calibration and Calibration(1, float(slope * curve.intercept + correction.bias))
        ruled_out = known.wrong if known else self.term.ruled_out
        return replace(self.term, vector=vector, calibration=calibration, ruled_out=ruled_out)

    def _scales_of(self, vectors: Floats) -> tuple[float, Calibration]:
        """The vectors' usual length, and what turns a score into a logit."""
        if self._scales is None and len(vectors):
            scores = vectors @ self.term.vector
            length = float(np.sqrt(vectors.var(axis=0).sum())) or float(np.linalg.norm(vectors[0])) or 1
            slope = _ASSUMED.slope / (float(scores.std()) or 1)
            assumed = Calibration(slope, _ASSUMED.intercept - slope * float(scores.mean()))
            self._scales = length, self.term.calibration or assumed
        return self._scales or (1, self.term.calibration or Calibration(1, 0))


def as_concept(concept: DotProductTerm, in_caption: DotProductTerm, alone: DotProductTerm) -> DotProductTerm:
    """With what a caption adds to its plain word."""
    added = (in_caption.vector - alone.vector) * (alone.calibration.slope if alone.calibration else 1)
    return replace(concept, tokens=in_caption.tokens, vector=concept.vector + added.astype(np.float32))
