"""The probe's parts put together, in NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from probe.encoders.image_text.tower import load_tower
from probe.encoders.text_features import TextFeatures
from probe.model import Probe
from probe.recipes.class_head import ClassHead
from probe.recipes.context.candidates import IndexBasis, learned_query, wide_queries, wide_regions
from probe.recipes.context.codes import Basis, Coder, FeatureMap, Meanings, PhotoScale, RegionVectors
from probe.recipes.context.lexicon import Lexicon, Words
from probe.recipes.context.network import Network
from probe.recipes.context.offsets import WordOffsets
from probe.recipes.context.photos import Photos
from probe.recipes.context.rare_words import PROJECTION, RareWords
from probe.recipes.context.reading import CaptionFeatures, CaptionReader, CaptionReading, TokenProbe
from probe.recipes.context.scorers import CaptionScorer, ExampleScorer, FeatureScorer, Likeness, PhotoScorer
from probe.recipes.context.scoring import FirstStage, Query, Scoring
from probe.recipes.context.senses import FEEDBACK_PHOTOS, Candidates, Marked, Sense, Senses
from probe.retrieval.base import Example, Scorer
from probe.retrieval.calibration import Calibration
from store import Regions
from store.index import PhotoCodes
from store.records import IMAGE_TEXT, Floats
from store.vectors import cosines, unit


@dataclass(frozen=True)
class Breadth:
    """For each hit that is wanted: the regions that a query asks of the index, and the photos kept of those.

    `effort` multiplies the number of lists that the index was tuned to visit. `widenings` multiply the regions and the
    photos, in the further rounds that an unsettled first page gets. The first hits are sought only among the regions
    whose first-stage logit is within `margin` of their photo's best.
    """

    regions: int = 8
    photos: float = 1.25
    effort: float = 1.5
    widenings: tuple[int, ...] = (3, 8, 16)
    margin: float = 2.5


class Model(Probe):
    """Each part is built from the tensors when it is first needed, so that fitting can add them one by one."""

    reads_embeddings = (IMAGE_TEXT,)
    breadth = Breadth()

    @cached_property
    def coder(self) -> Coder:
        tensors = self.tensors
        bases = Basis.load(tensors, "detector."), Basis.load(tensors, "region.")
        return Coder(
            Lexicon.load(tensors),
            ClassHead.load_if_saved(tensors),
            *bases,
            PhotoScale.load(tensors),
            FeatureMap.load_if_saved(tensors),
        )

    @cached_property
    def first_stage(self) -> FirstStage:
        return FirstStage.load(self.tensors, "first_stage.")

    @cached_property
    def senses(self) -> Senses:
        return Senses(self.coder, self.first_stage)

    @cached_property
    def scoring(self) -> Scoring:
        kind, scene, context = (Network.load(self.tensors, f"{name}.") for name in ("kind", "scene", "context"))
        return Scoring(self.first_stage, kind, scene, context, WordOffsets.load(self.tensors))

    def text_encoders(self, device: str, runtime: str) -> CaptionReader:
        tower = load_tower(self.card.encoder, device, runtime)
        probes = TokenProbe.load(self.tensors, "word_probe."), Network.load(self.tensors, "slot_probe.")
        lexicon, projection = self.coder.lexicon, self.tensors.get(PROJECTION)
        rare = None if projection is None else RareWords(lexicon, projection, self.space.weights, device, runtime)
        return CaptionReader(tower, lexicon, *probes, rare)

    def query(
        self,
        reading: CaptionReading,
        context: float,
        index: Any = None,
        predicted: Meanings | None = None,
        marked: Marked | None = None,
    ) -> Query:
        """Without an index there are no photos to settle the word's sense."""
        predicted, sense = predicted or self.predicted_region(reading), Sense(reading.word)
        if context and index is not None:
            candidates = self.sense_candidates(reading, predicted, index)
            sense = self.senses.choose(reading.word, candidates, Network.load(self.tensors, "sense."), context, marked)
        caption = Words(reading.caption[None], 0 * reading.word.detector, np.zeros(1, np.float32))
        words, others = Words.join([reading.word, sense.word, caption]), reading.others[: None if context else 0]
        meanings = Meanings.join(self.coder.meanings(words), predicted, self.coder.meanings(others))
        likeness = float(cosines(reading.caption, reading.word.embedder[0]))
        brevity = 1 / reading.words_beside if reading.words_beside else 0.0
        return Query(
            meanings, reading.word, sense.word, others, sense.own_share, sense.top_share, likeness, brevity, context
        )

    def predicted_region(self, reading: CaptionReading, probe: TokenProbe | None = None) -> Meanings:
        """The trained probe: from the word's contextual token states to what its region looks like."""
        predicted = (probe or TokenProbe.load(self.tensors, "region_probe."))(reading.states[None])
        detector, region = np.split(predicted, [self.coder.detector.text.shape[1]], axis=1)
        return Meanings(detector, np.zeros(1, np.float32), region, 0 * reading.word.embedder)

    def sense_candidates(self, reading: CaptionReading, predicted: Meanings, index: Any) -> Candidates:
        block = index.gather(index.search_photos(reading.caption[None], FEEDBACK_PHOTOS)[0].ids)
        return self.senses.candidates(reading, predicted, block)

    def calibration(self, reading: CaptionReading, context: float) -> Calibration | None:
        """There is one for the word alone, and one for each `CaptionReading.detail`."""
        if not self.card.calibrated:
            return None
        fitted, share = np.array(self.card.metrics["calibration"]), min(context, 1)
        return Calibration(*((1 - share) * fitted[0] + share * fitted[1 + reading.detail]).tolist())

    def scorers(self, text: TextFeatures, context: Sequence[float]) -> Sequence[CaptionScorer]:
        asked = _with_weights(text, context)
        return [CaptionScorer(self, each, weight, self.calibration(each, weight)) for each, weight in asked]

    def photo_scorers(self, text: TextFeatures) -> Sequence[Scorer]:
        return [PhotoScorer(encoded.caption) for encoded in text.encoded]

    def similar_scorer(self, example: Example) -> Scorer:
        embedded = IMAGE_TEXT in example.regions.embeddings
        if not (embedded or self.coder.head):
            return FeatureScorer(example.regions.features[example.row])
        vectors = self.coder.vectors(example.regions)
        projected = self._projected(vectors)[example.row] if embedded else None
        return ExampleScorer(self, Likeness.to([(vectors, example.row)], [1]), projected, example.photo, vectors.photo)

    def queries(self, reading: TextFeatures, context: Floats | float = 1.0) -> Floats:
        asked = _with_weights(reading, np.broadcast_to(np.ravel(context), len(reading.encoded)).tolist())
        return np.array([self.index_queries(self.query(each, weight))[0] for each, weight in asked])

    def index_queries(self, query: Query) -> Floats:
        return wide_queries(query, self.first_stage) @ self._basis.query_basis

    def learned_query(self, meanings: Meanings, photos: Photos, scores: Floats) -> Floats:
        return learned_query(meanings, self.first_stage, photos, scores) @ self._basis.query_basis

    def likeness_query(self, likeness: Likeness) -> Floats:
        """The index's vectors are not of unit length, so each side is divided by its usual length."""
        lengths = self.tensors["usual_lengths"]
        wide = np.concatenate([likeness.detector / lengths[0], likeness.region / lengths[1]])
        query: Floats = wide @ self._basis.query_basis[: len(wide)]
        return query

    def project(self, regions: Regions) -> Floats:
        return self.project_with_codes(regions)[0] if len(regions) else self.sample_queries[:0]

    def codes(self, regions: Regions) -> PhotoCodes:
        return self.coder.vectors(regions).codes()

    def project_with_codes(self, regions: Regions) -> tuple[Floats, PhotoCodes]:
        vectors = self.coder.vectors(regions)
        return self._projected(vectors), vectors.codes()

    def _projected(self, vectors: RegionVectors) -> Floats:
        return wide_regions(vectors, self.first_stage) @ self._basis.region_basis

    def appearance(self, features: np.ndarray) -> Floats:
        if not (head := self.coder.head):
            return unit(features)
        classes = head(np.atleast_2d(features).astype(np.float32))[0] - self.coder.detector.visual_mean
        return unit(classes @ self.coder.detector.visual).reshape(*features.shape[:-1], -1)

    def query_like(self, feature: np.ndarray) -> Floats:
        """Zero for a detector whose features are not part of the index's vectors."""
        detector, region = (
            np.zeros(side.text.shape[1], np.float32) for side in (self.coder.detector, self.coder.region)
        )
        return self.likeness_query(Likeness(self.appearance(feature) if self.coder.head else detector, region))

    @cached_property
    def _basis(self) -> IndexBasis:
        return IndexBasis.load(self.tensors)


def _with_weights(text: TextFeatures, context: Sequence[float]) -> list[tuple[CaptionReading, float]]:
    """A word that stands alone has no context to weigh."""
    assert isinstance(text, CaptionFeatures), "Read the mentions with this probe's own text encoders."
    return [(each, 0 if each.alone else weight) for each, weight in zip(text.readings, context, strict=True)]
