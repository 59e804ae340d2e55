"""The stages of a search for a word in its caption."""

from dataclasses import dataclass, replace

import numpy as np

from probe.recipes.context.features import Evidence
from probe.recipes.context.index_vectors import wide_queries
from probe.recipes.context.judging import Judge, Logits
from probe.recipes.context.likeness import Likeness
from probe.recipes.context.parts import Parts
from probe.recipes.context.perceptron import FeatureNetwork
from probe.recipes.context.prevalence import collection_lift, lifts
from probe.recipes.context.query import Query
from probe.recipes.context.retrieve import PhotoRetriever
from probe.recipes.context.text.encoder import EncodedMention
from probe.recipes.context.visual.photos import Photos
from probe.retrieval.calibration import Calibration, log_sigmoid, logit_of_log
from probe.retrieval.codes import CodeRescorer
from probe.retrieval.scope import Index, Scope
from probe.retrieval.stages import Stages
from store.index import PhotoBlock
from store.index.rows import Mask
from store.records import Floats

MARGIN = 2.5
"""The first hits are sought only among regions whose first-stage logit is within this of their photo's best."""
_LEAN_IN_DESCRIBED = 0.35  # The best hits of a described concept differ more in the description than in the concept.
_AS_IT_IS = Calibration(1, 0)


@dataclass(frozen=True, eq=False)
class ContextTerm:
    """`kind_curve` calibrates the kind's logit, and `curve` the score. Both are None for a probe without probabilities.

    With `described`, the mention is a noun with its describing words, and that network says whether they fit.
    `whole` is the caption that the mention was cut from. It chooses the sense, and guides the index.
    With `lifted`, the word is likelier where it is common.
    """

    parts: Parts
    mention: EncodedMention
    context: float
    kind_curve: Calibration | None = None
    curve: Calibration | None = None
    described: FeatureNetwork | None = None
    whole: EncodedMention | None = None
    lifted: bool = True

    @property
    def tokens(self) -> tuple[str, ...]:
        return (self.whole or self.mention).tokens

    def stages(self, scope: Scope) -> Stages:
        query, guide = self._queries(scope.index)
        calibrate = _AS_IT_IS if self.described else self.curve
        return Stages(self._retriever(guide), self._rescorer(query, self._lift(query, scope)), calibrate=calibrate)

    def judge(self, scope: Scope, lean: Likeness | None = None) -> Judge:
        query, guide = self._queries(scope.index)
        lift = self._lift(query, scope)

        def logits(photos: Photos) -> Logits:
            kind, scores = self._scores(Evidence(query, photos, self.parts.first_stage), lift)
            curve = _AS_IT_IS if self.described else self.curve or _AS_IT_IS
            kind = (self.kind_curve or _AS_IT_IS).logits(kind)
            return Logits(kind, curve.logits(scores) if self.context else kind)

        retriever = self._retriever(guide, lean)
        return Judge(retriever, retriever.query, [query.all_prompts.factors], logits)

    def _queries(self, index: Index) -> tuple[Query, Query]:
        """The one that is scored, and the one that guides the index."""
        if self.whole is None:
            query = self.parts.query(self.mention, self.context, index)
            return query, query
        guide = self.parts.query(self.whole, 1, index)
        return self.parts.query(replace(self.mention, word=self.whole.word), self.context, sense=guide.sense), guide

    def _retriever(self, query: Query, lean: Likeness | None = None) -> PhotoRetriever:
        first_stage, basis = self.parts.first_stage, self.parts.basis
        own, *beside = wide_queries(query, first_stage) @ basis.query_basis
        learned = basis.likeness_query(lean.detector, lean.region) if lean else 0
        caption = query.prompts.caption.photo[0] if query.context and self.whole is None else None
        retriever = PhotoRetriever(own + learned, beside, caption, taught=bool(lean))
        if not self.described or self.whole:
            return retriever
        described = wide_queries(query, first_stage, described=True)[0] @ basis.query_basis
        first = PhotoRetriever(described + _LEAN_IN_DESCRIBED * learned, taught=bool(lean))
        return replace(retriever, for_first_hits=first)

    def _lift(self, query: Query, scope: Scope) -> float | None:
        """None for a probe whose logits are not on the scale that the lifts were chosen for."""
        if self.lifted and self.kind_curve and self.parts.coder.head.open_vocabulary:
            return collection_lift(
                query, (scope.collection or scope.index).sample(), self.parts.scoring, self.kind_curve
            )
        return None

    def _rescorer(self, query: Query, lift: float | None) -> CodeRescorer:
        def scores(block: PhotoBlock) -> Floats:
            return self._scores(Evidence(query, Photos(block), self.parts.first_stage), lift)[1]

        def shortlisted(block: PhotoBlock, allowed: Mask) -> tuple[Mask, Floats]:
            evidence = Evidence(query, Photos(block), self.parts.first_stage)
            return evidence.narrow(allowed, MARGIN * max(self.context, 1)), self._scores(evidence, lift)[1]

        return CodeRescorer(scores, shortlisted)

    def _scores(self, evidence: Evidence, lift: float | None) -> tuple[Floats, Floats]:
        """The kind's logits and the scores."""
        scoring = self.parts.scoring
        kind = scoring.kind_logits(evidence)
        added = 0 if lift is None else lifts(evidence, lift)
        if not (self.described and self.kind_curve):
            return kind + added, scoring.with_context(evidence, kind) + added
        fitting = np.float32(self.context) * log_sigmoid(self.described(scoring.description_features(evidence, kind)))
        return kind + added, logit_of_log(log_sigmoid(self.kind_curve.logits(kind + added)) + fitting)
