"""The stages of a search for a word in its caption."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from probe.recipes.context.features import Evidence
from probe.recipes.context.index_vectors import wide_queries
from probe.recipes.context.judging import Judge, Logits
from probe.recipes.context.likeness import Likeness
from probe.recipes.context.parts import Parts
from probe.recipes.context.perceptron import FeatureNetwork
from probe.recipes.context.query import Query
from probe.recipes.context.retrieve import PhotoRetriever
from probe.recipes.context.senses import Marked
from probe.recipes.context.text.encoder import EncodedMention
from probe.recipes.context.visual.codes import Prompts
from probe.recipes.context.visual.photos import Photos
from probe.retrieval.calibration import Calibration, log_sigmoid, logit_of_log
from probe.retrieval.codes import CodeRescorer
from probe.retrieval.scope import Example, Index, Scope
from probe.retrieval.stages import Stages
from store.index import PhotoBlock
from store.index.rows import Mask
from store.records import Floats

MARGIN = 2.5
"""The first hits are sought only among regions whose first-stage logit is within this of their photo's best."""
_RIGHT_WEIGHT, _WRONG_WEIGHT = 8.0, 4.0  # Of the mean cosine to the marked regions, in logits.
_AS_IT_IS = Calibration(1, 0)
_USUAL_COSINE = 0.4  # Between a mark and the other hits of its query.


@dataclass(frozen=True, eq=False)
class ContextTerm:
    """`kind_curve` calibrates the kind's logit, and `curve` the score. Both are None for a probe without probabilities.

    With `described`, the mention is a noun with its describing words, and that network says whether they fit.
    `whole` is the caption that the mention was cut from. It chooses the sense, and guides the index.
    """

    parts: Parts
    mention: EncodedMention
    context: float
    kind_curve: Calibration | None = None
    curve: Calibration | None = None
    described: FeatureNetwork | None = None
    whole: EncodedMention | None = None
    right: Sequence[Example] = ()
    wrong: Sequence[Example] = ()

    @property
    def tokens(self) -> tuple[str, ...]:
        return (self.whole or self.mention).tokens

    def stages(self, scope: Scope) -> Stages:
        (query, guide), marks = self._queries(scope.index), self._marks()
        calibrate = _AS_IT_IS if self.described else self.curve
        return Stages(self._retriever(guide, marks), self._rescorer(query, marks), calibrate=calibrate)

    def judge(self, scope: Scope) -> Judge:
        (query, guide), marks = self._queries(scope.index), self._marks()

        def logits(photos: Photos) -> Logits:
            kind, scores = self._scores(Evidence(query, photos, self.parts.first_stage), marks(photos) if marks else 0)
            curve = _AS_IT_IS if self.described else self.curve or _AS_IT_IS
            return Logits((self.kind_curve or _AS_IT_IS).logits(kind), curve.logits(scores))

        return Judge(self._retriever(guide, marks), logits)

    def scores(self, scope: Scope, examples: Sequence[Example]) -> Floats:
        return self._rescorer(self._queries(scope.index)[0], self._marks()).of_examples(scope, examples)

    def refined(self, right: Sequence[Example], wrong: Sequence[Example]) -> "ContextTerm":
        return replace(self, right=right, wrong=wrong)

    def _queries(self, index: Index) -> tuple[Query, Query]:
        """The one that is scored, and the one that guides the index."""
        if self.whole is None:
            query = self.parts.query(self.mention, self.context, index, marked=self._marked(index))
            return query, query
        guide = self.parts.query(self.whole, 1, index, marked=self._marked(index))
        return self.parts.query(replace(self.mention, word=self.whole.word), self.context, sense=guide.sense), guide

    def _retriever(self, query: Query, marks: Likeness | None) -> PhotoRetriever:
        first_stage, basis = self.parts.first_stage, self.parts.basis
        queries, prompts = wide_queries(query, first_stage) @ basis.query_basis, query.all_prompts
        if marks:
            queries = np.vstack([queries, queries[0] + basis.likeness_query(marks.detector, marks.region)])
            marked = Prompts(marks.detector[None], prompts.offset[:1], marks.region[None], 0 * prompts.photo[:1])
            prompts = Prompts.join(prompts, marked)
        caption = query.prompts.caption.photo[0] if query.context else None
        return PhotoRetriever(queries, caption, prompts, first_stage, basis)

    def _rescorer(self, query: Query, marks: Likeness | None) -> CodeRescorer:
        def scores(block: PhotoBlock) -> Floats:
            photos = Photos(block)
            return self._scores(Evidence(query, photos, self.parts.first_stage), marks(photos) if marks else 0)[1]

        def shortlisted(block: PhotoBlock, allowed: Mask) -> tuple[Mask, Floats]:
            evidence = Evidence(query, Photos(block), self.parts.first_stage)
            return evidence.narrow(allowed, MARGIN * max(self.context, 1)), self._scores(evidence, 0)[1]

        return CodeRescorer(scores, None if marks else shortlisted)

    def _scores(self, evidence: Evidence, bonus: Floats | float) -> tuple[Floats, Floats]:
        """The kind's logits and the scores."""
        scoring = self.parts.scoring
        kind = scoring.kind_logits(evidence)
        if not (self.described and self.kind_curve):
            return kind + bonus, scoring.with_context(evidence, kind) + bonus
        fitting = np.float32(self.context) * log_sigmoid(self.described(scoring.description_features(evidence, kind)))
        return kind + bonus, logit_of_log(log_sigmoid(self.kind_curve.logits(kind)) + fitting) + bonus

    def _marked(self, index: Index) -> Marked | None:
        if not (examples := [*self.right, *self.wrong]):
            return None
        block, ids = index.gather([each.photo or 0 for each in examples]), np.array([each.id for each in examples])
        live, right = np.isin(ids, block.ids), np.arange(len(ids)) < len(self.right)
        return Marked(block, np.searchsorted(block.ids, ids[live]), right[live])

    def _marks(self) -> Likeness | None:
        """A region of the usual likeness to all the marks keeps its score, and so its probability."""
        sides = ((_RIGHT_WEIGHT, self.right), (-_WRONG_WEIGHT, self.wrong))
        if not (weights := [weight / len(marked) for weight, marked in sides for _ in marked]):
            return None
        photos = {id(each.regions): each.regions for each in (*self.right, *self.wrong)}
        vectors = {key: self.parts.coder.vectors(regions) for key, regions in photos.items()}
        marked = [(vectors[id(each.regions)], each.row) for each in (*self.right, *self.wrong)]
        return Likeness.to(marked, weights, -_USUAL_COSINE * sum(weights))
