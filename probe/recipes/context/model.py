"""The probe as the store and the pipeline use it, in NumPy."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from probe.encoders.image_text.tower import load_tower
from probe.encoders.text_features import TextFeatures
from probe.model import Probe
from probe.recipes.context.index_vectors import wide_queries, wide_regions
from probe.recipes.context.likeness import FeatureRescorer, Likeness, NeighbourRetriever, every_photo
from probe.recipes.context.parts import Parts
from probe.recipes.context.perceptron import Perceptron
from probe.recipes.context.term import ContextTerm
from probe.recipes.context.text.encoder import CaptionFeatures, EncodedMention, MentionEncoder, TokenProbe
from probe.recipes.context.text.rare_words import PROJECTION, RareWords
from probe.recipes.context.visual.codes import RegionVectors
from probe.recipes.context.visual.photos import Photos
from probe.retrieval.calibration import Calibration
from probe.retrieval.codes import CodeRescorer
from probe.retrieval.scope import Example, Scope
from probe.retrieval.stages import Candidates, Stages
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

    def terms(self, text: TextFeatures, context: Sequence[float]) -> Sequence[ContextTerm]:
        asked = _with_weights(text, context)
        return [ContextTerm(self.parts, each, weight, self._calibration(each, weight)) for each, weight in asked]

    def photo_stages(self, caption: TextFeatures) -> Stages:
        """By the embedder's cosine to the caption, less that of an average photo."""

        def retrieve(scope: Scope, depth: int) -> Candidates:
            return Candidates(scope.index.search_photos(caption.encoded[0].caption[None], depth, scope.where)[0])

        return Stages(retrieve)

    def similar_stages(self, example: Example) -> Stages:
        coder, embedded = self.parts.coder, IMAGE_TEXT in example.regions.embeddings
        if not (embedded or coder.head.open_vocabulary):
            return Stages(every_photo, FeatureRescorer(example.regions.features[example.row]))
        vectors = coder.vectors(example.regions)
        likeness = Likeness.to([(vectors, example.row)], [1])
        rescore = CodeRescorer(lambda block: likeness(Photos(block)))
        if not embedded:
            return Stages(every_photo, rescore)
        query = self.parts.basis.likeness_query(likeness.detector, likeness.region)
        return Stages(
            NeighbourRetriever(query, self._projected(vectors)[example.row], example.photo, vectors.photo), rescore
        )

    def queries(self, text: TextFeatures, context: Floats | float = 1.0) -> Floats:
        asked = _with_weights(text, np.broadcast_to(np.ravel(context), len(text.encoded)).tolist())
        wide = [wide_queries(self.parts.query(each, weight), self.parts.first_stage)[0] for each, weight in asked]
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

    def _calibration(self, mention: EncodedMention, context: float) -> Calibration | None:
        """There is one for the word alone, and one for each `EncodedMention.detail`."""
        if not self.card.calibrated:
            return None
        fitted, share = np.array(self.card.metrics["calibration"]), min(context, 1)
        return Calibration(*((1 - share) * fitted[0] + share * fitted[1 + mention.detail]).tolist())


def _with_weights(text: TextFeatures, context: Sequence[float]) -> list[tuple[EncodedMention, float]]:
    """A word that stands alone has no context to weigh."""
    assert isinstance(text, CaptionFeatures), "Read the mentions with this probe's own text encoders."
    return [(each, 0 if each.alone else weight) for each, weight in zip(text.mentions, context, strict=True)]
