"""The stages of a search for a word in its caption."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from probe.recipes.context.features import Evidence
from probe.recipes.context.index_vectors import wide_queries
from probe.recipes.context.likeness import Likeness
from probe.recipes.context.parts import Parts
from probe.recipes.context.query import Query
from probe.recipes.context.retrieve import PhotoRetriever
from probe.recipes.context.senses import Marked
from probe.recipes.context.text.encoder import EncodedMention
from probe.recipes.context.visual.codes import Prompts
from probe.recipes.context.visual.photos import Photos
from probe.retrieval.calibration import Calibration
from probe.retrieval.codes import CodeRescorer
from probe.retrieval.scope import Example, Index, Scope
from probe.retrieval.stages import Stages
from store.index import PhotoBlock
from store.index.rows import Mask
from store.records import Floats

MARGIN = 2.5
"""The first hits are sought only among regions whose first-stage logit is within this of their photo's best."""
_RIGHT_WEIGHT, _WRONG_WEIGHT = 8.0, 4.0  # Of the mean cosine to the marked regions, in logits.
_USUAL_COSINE = 0.4  # Between a mark and the other hits of its query.


@dataclass(frozen=True, eq=False)
class ContextTerm:
    parts: Parts
    mention: EncodedMention
    context: float
    calibration: Calibration | None
    right: Sequence[Example] = ()
    wrong: Sequence[Example] = ()

    def stages(self, scope: Scope) -> Stages:
        query, marks = self._query(scope.index), self._marks()
        return Stages(self._retriever(query, marks), self._rescorer(query, marks), calibrate=self.calibration)

    def scores(self, scope: Scope, examples: Sequence[Example]) -> Floats:
        return self._rescorer(self._query(scope.index), self._marks()).of_examples(scope, examples)

    def refined(self, right: Sequence[Example], wrong: Sequence[Example]) -> "ContextTerm":
        return replace(self, right=right, wrong=wrong)

    def _query(self, index: Index) -> Query:
        return self.parts.query(self.mention, self.context, index, marked=self._marked(index))

    def _retriever(self, query: Query, marks: Likeness | None) -> PhotoRetriever:
        first_stage, basis = self.parts.first_stage, self.parts.basis
        queries, prompts = wide_queries(query, first_stage) @ basis.query_basis, query.all_prompts
        if marks:
            queries = np.vstack([queries, queries[0] + basis.likeness_query(marks.detector, marks.region)])
            marked = Prompts(marks.detector[None], prompts.offset[:1], marks.region[None], 0 * prompts.photo[:1])
            prompts = Prompts.join(prompts, marked)
        return PhotoRetriever(queries, self.mention.caption if self.context else None, prompts, first_stage, basis)

    def _rescorer(self, query: Query, marks: Likeness | None) -> CodeRescorer:
        scoring = self.parts.scoring

        def scores(block: PhotoBlock) -> Floats:
            photos = Photos(block)
            return scoring(query, photos) + marks(photos) if marks else scoring(query, photos)

        def shortlisted(block: PhotoBlock, allowed: Mask) -> tuple[Mask, Floats]:
            evidence = Evidence(query, Photos(block), scoring.first_stage)
            return evidence.narrow(allowed, MARGIN * max(self.context, 1)), scoring.scores(evidence)

        return CodeRescorer(scores, None if marks else shortlisted)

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
