"""A region's score for a query: the logit that it is the word's kind of thing, plus what the caption adds."""

import math
from dataclasses import dataclass

import numpy as np

from probe.recipes.context.features import Evidence
from probe.recipes.context.offsets import WordOffsets
from probe.recipes.context.perceptron import FeatureNetwork, Features
from probe.recipes.context.query import FirstStage, Query
from probe.recipes.context.unembedded import UnembeddedScoring
from probe.recipes.context.visual.photos import Photos
from probe.retrieval.calibration import log_sigmoid
from store.records import Floats

_NOT_THE_SCENE = np.float32(2)  # In logits: puts a photo's other regions well behind the one that stands for it.


@dataclass(frozen=True, eq=False)
class Scoring:
    first_stage: FirstStage
    kind: FeatureNetwork
    scene: FeatureNetwork
    context: FeatureNetwork
    offsets: WordOffsets
    unembedded: UnembeddedScoring | None = None

    def __call__(self, query: Query, photos: Photos) -> Floats:
        evidence = Evidence(query, photos, self.first_stage)
        return self.with_context(evidence, self.kind_logits(evidence))

    def with_context(self, evidence: Evidence, kind: Floats) -> Floats:
        if not evidence.query.context:
            return kind
        scores: Floats = kind + evidence.query.context * self._added(evidence, self.context_features(evidence, kind))
        return scores

    def description_features(self, evidence: Evidence, kind: Floats) -> Features:
        features = self.context_features(evidence, kind)
        return {**features, "context": self._added(evidence, features)}

    def _added(self, evidence: Evidence, features: Features) -> Floats:
        if self.unembedded and (lacking := evidence.unembedded).any():
            return np.where(lacking, self.unembedded.context(features), self.context(features))
        return self.context(features)

    def context_features(self, evidence: Evidence, kind: Floats) -> Features:
        return evidence.context_features(kind, self.offsets(evidence.query.others))

    def kind_logits(self, evidence: Evidence) -> Floats:
        if self.unembedded and (lacking := evidence.unembedded).any():
            return np.where(lacking, self.unembedded.kind_logits(evidence, self.offsets), self._embedded_kind(evidence))
        return self._embedded_kind(evidence)

    def _embedded_kind(self, evidence: Evidence) -> Floats:
        """The word's chance as a thing and as a scene, mixed by its thingness."""
        query = evidence.query
        logits, share = self.kind(evidence.kind_features()) + self.offsets(query.sense.word), query.thingness
        if share >= 1:
            return logits
        sides = (math.log(share + 1e-9), logits), (math.log(1 - share), self._scene_logits(evidence))
        yes, no = (np.logaddexp(*(weight + log_sigmoid(sign * side) for weight, side in sides)) for sign in (1, -1))
        mixed: Floats = (yes - no).astype(np.float32)
        return mixed

    def _scene_logits(self, evidence: Evidence) -> Floats:
        """A word that names no thing is a property of the photo, for which one region stands."""
        of_photo, behind = evidence.shortlist.spread(self.scene(evidence.scene_features())), evidence.behind_scene()
        logits: Floats = of_photo - behind - _NOT_THE_SCENE * (behind > 0)
        return logits
