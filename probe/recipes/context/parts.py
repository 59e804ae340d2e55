"""A probe's tensors as typed parts, and the query that they make of a mention."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from probe.recipes.context.index_vectors import IndexBasis
from probe.recipes.context.offsets import WordOffsets
from probe.recipes.context.perceptron import FeatureNetwork, Perceptron
from probe.recipes.context.query import FirstStage, Query, QueryPrompts, Sense
from probe.recipes.context.scoring import Scoring
from probe.recipes.context.senses import FEEDBACK_PHOTOS, SenseCandidates, Senses
from probe.recipes.context.text.encoder import EncodedMention, TokenProbe
from probe.recipes.context.text.lexicon import Lexicon, Words
from probe.recipes.context.unembedded import shipped_unembedded
from probe.recipes.context.visual.codes import Basis, Coder, PhotoScale, Prompts
from probe.recipes.context.visual.heads import load_head
from probe.recipes.weights import Tensors
from probe.retrieval.scope import Index
from store.vectors import cosines


class Parts:
    """Each part is built when it is first needed, so that fitting can add their tensors one by one.

    `features` has the names of each network's inputs.
    """

    def __init__(self, tensors: Tensors, features: Mapping[str, Sequence[str]]) -> None:
        self._tensors, self._features = tensors, features

    @cached_property
    def coder(self) -> Coder:
        tensors, lexicon = self._tensors, Lexicon.load(self._tensors)
        bases = Basis.load(tensors, "detector."), Basis.load(tensors, "region.")
        return Coder(lexicon, load_head(tensors, lexicon), *bases, PhotoScale.load(tensors))

    @cached_property
    def first_stage(self) -> FirstStage:
        return FirstStage.load(self._tensors, "first_stage.")

    @cached_property
    def basis(self) -> IndexBasis:
        return IndexBasis.load(self._tensors)

    @cached_property
    def senses(self) -> Senses:
        return Senses(self.coder, self.first_stage)

    @cached_property
    def scoring(self) -> Scoring:
        kind, scene, context = map(self._network, ("kind", "scene", "context"))
        unembedded = shipped_unembedded() if self.coder.head.open_vocabulary else None
        return Scoring(self.first_stage, kind, scene, context, WordOffsets.load(self._tensors), unembedded)

    def query(
        self,
        mention: EncodedMention,
        context: float,
        index: Index | None = None,
        predicted: Prompts | None = None,
        sense: Sense | None = None,
    ) -> Query:
        """With an index, its photos help to settle the word's sense."""
        predicted, sense = predicted or self.predicted_region(mention), sense or Sense(mention.word)
        if context and index is not None:
            candidates = self.sense_candidates(mention, predicted, index)
            sense = self.senses.choose(mention.word, candidates, self._network("sense"), context)
        caption = Words(mention.caption[None], 0 * mention.word.detector, np.zeros(1, np.float32))
        texts, others = self.coder.prompts(Words.join([mention.word, sense.word, caption])), mention.others
        others = others if context else others[:0]
        prompts = QueryPrompts(texts[:1], texts[1:2], texts[2:], predicted, self.coder.prompts(others))
        likeness = float(cosines(mention.caption, mention.word.embedder[0]))
        brevity = 1 / mention.words_beside if mention.words_beside else 0.0
        return Query(prompts, mention.word, sense, others, likeness, brevity, context)

    def predicted_region(self, mention: EncodedMention, probe: TokenProbe | None = None) -> Prompts:
        """The trained probe: from the word's contextual token states to what its region looks like."""
        predicted = (probe or TokenProbe.load(self._tensors, "region_probe."))(mention.states[None])
        detector, region = np.split(predicted, [self.coder.detector.text.shape[1]], axis=1)
        return Prompts(detector, np.zeros(1, np.float32), region, 0 * mention.word.embedder)

    def sense_candidates(self, mention: EncodedMention, predicted: Prompts, index: Index) -> SenseCandidates:
        block = index.gather(index.search_photos(mention.caption[None], FEEDBACK_PHOTOS)[0].ids)
        return self.senses.candidates(mention, predicted, block)

    def _network(self, name: str) -> FeatureNetwork:
        return FeatureNetwork(self._features[name], Perceptron.load(self._tensors, f"{name}."))
