"""The probe as the store and the pipeline use it, in NumPy."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from probe.clauses.close_look import close_look
from probe.clauses.planning import Planner, checkable
from probe.clauses.weights import shipped_weights
from probe.clauses.whole_photos import photo_stages
from probe.concepts.teaching import Teachable
from probe.encoders.image_text.tower import load_tower
from probe.encoders.text_features import TextFeatures, TextReader
from probe.model import Probe
from probe.reading.parts import Reading
from probe.recipes.context.index_vectors import wide_queries, wide_regions
from probe.recipes.context.judging import RegionTerm
from probe.recipes.context.likeness import FeatureRescorer, Likeness, NeighbourRetriever, every_photo
from probe.recipes.context.parts import Parts
from probe.recipes.context.perceptron import Perceptron
from probe.recipes.context.taught import TeachableTerm
from probe.recipes.context.text.encoder import CaptionFeatures, MentionEncoder, TokenProbe
from probe.recipes.context.text.lexicon import Words
from probe.recipes.context.text.rare_words import PROJECTION, RareWords
from probe.recipes.context.text.rehearsal import Rehearsal
from probe.recipes.context.visual.codes import RegionVectors
from probe.recipes.context.visual.photos import Photos
from probe.recipes.context.word_fits import EmbedderFits
from probe.retrieval.calibration import Calibration
from probe.retrieval.codes import CodeRescorer
from probe.retrieval.scope import Example, Scope
from probe.retrieval.stages import CloseUps, Inspector, Stages, Term
from store import Regions
from store.index import PhotoCodes
from store.records import IMAGE_TEXT, Floats


class Model(Probe):
    reads_embeddings = (IMAGE_TEXT,)

    @cached_property
    def parts(self) -> Parts:
        return Parts(self.tensors, self.card.features)

    def text_encoders(self, device: str, runtime: str) -> MentionEncoder:
        tower = load_tower(self.card.encoder, device, runtime)
        probes = TokenProbe.load(self.tensors, "word_probe."), Perceptron.load(self.tensors, "slot_probe.")
        lexicon, projection = self.parts.coder.lexicon, self.tensors.get(PROJECTION)
        rare = None if projection is None else RareWords(lexicon, projection, self.space.weights, device, runtime)
        return MentionEncoder(tower, lexicon, *probes, rare)

    def terms(self, readings: Sequence[Reading], reader: TextReader, context: Sequence[float]) -> Sequence[Term]:
        planner, asked = self.planner(reader), list(zip(readings, context, strict=True))
        rehearsal = Rehearsal.of(planner.encoder)
        for reading, weight in asked:
            replace(planner, encoder=rehearsal).term(reading, weight)
        rehearsal.prefetch()
        return [planner.term(reading, weight) for reading, weight in asked]

    def photo_stages(self, reading: Reading, reader: TextReader) -> Stages:
        return photo_stages(reading, self.planner(reader))

    def teachable(self, term: Term, scope: Scope) -> Teachable:
        return TeachableTerm(cast(RegionTerm, term), scope, self.parts.coder, self.card.calibrated)

    def checkable(self, reading: Reading) -> Reading:
        return checkable(reading)

    def inspector(self, reading: Reading, reader: TextReader, close_ups: CloseUps) -> Inspector:
        return close_look(reading, self.planner(reader), close_ups)

    def word_fits(self, words: Sequence[str], reader: TextReader) -> EmbedderFits:
        return EmbedderFits(self.parts.coder.prompts(Words.join(list(map(self.planner(reader).encoder.word, words)))))

    def planner(self, reader: TextReader) -> Planner:
        assert isinstance(reader, MentionEncoder), "Use this probe's own text encoders."
        curves = [Calibration(*curve) for curve in self.card.metrics["calibration"]] if self.card.calibrated else None
        return Planner(self.parts, reader, curves, shipped_weights())

    def similar_stages(self, example: Example) -> Stages:
        coder, embedded = self.parts.coder, IMAGE_TEXT in example.regions.embeddings
        if not (embedded or coder.head.open_vocabulary):
            return Stages(every_photo, FeatureRescorer(example.regions.features[example.row]))
        vectors = coder.vectors(example.regions)
        likeness = Likeness.to(vectors, example.row)
        rescore = CodeRescorer(lambda block: likeness(Photos(block)))
        if not embedded:
            return Stages(every_photo, rescore)
        query = self.parts.basis.likeness_query(likeness.detector, likeness.region)
        return Stages(
            NeighbourRetriever(query, self._projected(vectors)[example.row], example.photo, vectors.photo), rescore
        )

    def queries(self, text: TextFeatures, context: Floats | float = 1.0) -> Floats:
        assert isinstance(text, CaptionFeatures), "Read the mentions with this probe's own text encoders."
        asked = zip(text.mentions, np.broadcast_to(np.ravel(context), len(text.mentions)).tolist(), strict=True)
        queries = [self.parts.query(each, weight if each.words_beside else 0) for each, weight in asked]
        wide = [wide_queries(query, self.parts.first_stage)[0] for query in queries]
        vectors: Floats = np.array(wide) @ self.parts.basis.query_basis
        return vectors

    def project(self, regions: Regions) -> Floats:
        return self.project_with_codes(regions)[0] if len(regions) else self.sample_queries[:0]

    def codes(self, regions: Regions) -> PhotoCodes:
        return self.parts.coder.vectors(regions).codes()

    def project_with_codes(self, regions: Regions) -> tuple[Floats, PhotoCodes]:
        vectors = self.parts.coder.vectors(regions)
        return self._projected(vectors), vectors.codes()

    def _projected(self, vectors: RegionVectors) -> Floats:
        return wide_regions(vectors, self.parts.first_stage) @ self.parts.basis.region_basis
