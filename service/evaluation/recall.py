"""Recall of the held-out pairs, or of a user's queries."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from statistics import fmean
from typing import Any

import numpy as np

from probe.evaluation import places
from probe.evaluation.recall import MISS, recall_at
from probe.evaluation.selection import held_out_pairs
from probe.retrieval.scope import Gallery
from probe.retrieval.selection import Ranked
from probe.text.mentions import Mention
from service.engine import Engine
from service.evaluation.schemas import (
    EvaluationQuery,
    EvaluationRequest,
    EvaluationResult,
    Outcome,
    TargetFields,
    TargetOutcome,
)
from service.evaluation.seen import learned_from, marked_photos
from service.grounding.locating import named_photo
from service.search.marks import require_own_marks
from service.search.queries import MarkedQuery, SearchQuery
from service.search.searcher import Searcher
from service.search.words import pointed_at
from store import Collection, Patch
from store.boxes import SAME_OBJECT, overlaps
from store.errors import InvalidInputError, NotFoundError
from store.progress import Progress, silent

_COLLECTION_DEPTH = 100
_QUERIES_PER_STEP = 8


@dataclass(frozen=True)
class _Case:
    """A query that can be answered. `patches` are those of its targets that exist."""

    query: EvaluationQuery
    outcome: Outcome
    mention: Mention
    patches: list[Patch]

    @property
    def targets(self) -> list[places.Target]:
        return [places.Target(patch.id, patch.photo.id, patch.label) for patch in self.patches]

    def record(self, found: places.Places) -> None:
        outcome = self.outcome
        outcome.rank, outcome.category_rank, outcome.best_patch_id = found.own, found.category, found.first_id
        first = min(self.patches, key=lambda patch: found.ranks.get(patch.id, MISS))
        outcome.patch_id, outcome.label = first.id, first.label
        for target in outcome.targets:
            target.rank = None if target.patch_id is None else found.ranks.get(target.patch_id)


def evaluate(
    engine: Engine, request: EvaluationRequest | None = None, progress: Progress = silent
) -> tuple[EvaluationResult, list[Outcome]]:
    """The figures, and each query's ranks. A query that cannot be answered counts as a miss."""
    request, searcher = request or EvaluationRequest(), engine.searcher()
    queries = request.queries or [
        EvaluationQuery(
            caption=pair.mention.caption, span=pair.mention.span, patch_id=pair.patch_id, context=request.context
        )
        for pair in held_out_pairs(searcher.collection, searcher.probe, request.pairs)
    ]
    outcomes = [
        Outcome(query=row, line=query.line, caption=query.caption, word=query.word) for row, query in enumerate(queries)
    ]
    cases = [case for entry in zip(queries, outcomes, strict=True) if (case := _resolve(searcher, *entry))]
    among_targets = request.gallery == "targets"
    rank = _rank_among_targets if among_targets else partial(_rank_in_collection, request=request)
    size = rank(searcher, cases, progress)
    misses = [case.outcome for case in cases if case.outcome.rank != 1 and not case.outcome.problem]
    unanswered = [outcome for outcome in outcomes if outcome.problem]
    result = EvaluationResult(
        instance_recall=_recall([outcome.rank for outcome in outcomes], request.ks),
        category_recall=_recall([outcome.category_rank for outcome in outcomes], request.ks),
        target_recall=_target_recall(outcomes, request.ks) if any(query.targets for query in queries) else None,
        queries=len(outcomes),
        unanswerable=len(unanswered),
        gallery=request.gallery,
        gallery_size=size,
        exact=among_targets or request.exact or not searcher.index.approximate,
        seen_in_training=_count_seen(searcher, cases),
        worst_misses=sorted(misses, key=lambda outcome: -(outcome.rank or MISS))[:12],
        unanswered=unanswered[:100],
    )
    return result, outcomes


def _recall(ranks: Sequence[int | None], ks: Sequence[int]) -> dict[str, float]:
    shares = recall_at(np.array([place or MISS for place in ranks]), sorted(ks))
    return {str(k): share for k, share in shares.items()}


def _target_recall(outcomes: Sequence[Outcome], ks: Sequence[int]) -> dict[str, float]:
    each = [_recall([target.rank for target in outcome.targets] or [outcome.rank], ks) for outcome in outcomes]
    return {k: fmean(shares[k] for shares in each) for k in each[0]}


def _count_seen(searcher: Searcher, cases: Sequence[_Case]) -> int:
    learned = learned_from(searcher, [case.query for case in cases])

    def is_seen(case: _Case) -> bool:
        marked = marked_photos(searcher.collection, [case.query])
        return any(learned(patch.photo) or patch.photo.id in marked for patch in case.patches)

    return sum(map(is_seen, cases))


def _resolve(searcher: Searcher, query: EvaluationQuery, outcome: Outcome) -> _Case | None:
    try:
        mention = pointed_at(query) or searcher.guess(query.caption)
        outcome.caption, outcome.word, outcome.span = mention.caption, mention.word, mention.span
        searcher.encoder.require_readable(mention)
        require_own_marks(searcher.collection, query.checked)
    except (InvalidInputError, NotFoundError) as error:
        outcome.problem = str(error)
        return None
    patches, targets, marks = [], [], {*query.right, *query.wrong}
    wanted: list[TargetFields] = [*query.targets] or [query]
    for target in wanted:
        try:
            if (patch := _patch_of(searcher.collection, target)).id in marks:
                raise InvalidInputError(f"Patch {patch.id} is one of the query's marks, so it cannot be a target.")
            patches.append(patch)
            targets.append(TargetOutcome(patch_id=patch.id))
        except (InvalidInputError, NotFoundError) as error:
            targets.append(TargetOutcome(problem=str(error)))
    outcome.targets, outcome.problem = targets if query.targets else [], None if patches else targets[0].problem
    return _Case(query, outcome, mention, patches) if patches else None


def _patch_of(collection: Collection, target: TargetFields) -> Patch:
    if target.image is None or target.box is None:
        return collection.patch(target.patch_id or 0)
    image, photo = target.image, named_photo(collection, target.image, target.root)
    if (boxes := collection.boxes(photo.id)) is None:
        raise NotFoundError(f"There is no photo {image}.")
    fit = overlaps(target.box, boxes[:, :4])[0]
    if not fit.max(initial=0) >= SAME_OBJECT:
        raise NotFoundError(
            f"No region of {image} overlaps the box at IoU {SAME_OBJECT} (at best {fit.max(initial=0):.2f})."
        )
    return collection.patch(photo.id + int(fit.argmax()))


def _rank_among_targets(searcher: Searcher, cases: Sequence[_Case], progress: Progress) -> int:
    among = places.TargetGallery(searcher.collection, searcher.probe, (each for case in cases for each in case.targets))
    for case, hits in _ranked(searcher, cases, progress, among.gallery, max_overlap=1.0):
        case.record(places.places_in(among.labelled(hits), case.targets))
        if case.outcome.rank is None and not case.query.min_probability:
            case.outcome.problem = "Its photo was removed during the evaluation."
    return len(among)


def _rank_in_collection(
    searcher: Searcher, cases: Sequence[_Case], progress: Progress, request: EvaluationRequest
) -> int:
    depth = max(_COLLECTION_DEPTH, *request.ks)
    for case, hits in _ranked(searcher, cases, progress, None, exact=request.exact):
        patches = searcher.collection.patches(hit.id for hit in islice(hits, depth))
        case.record(places.places_in(((patch.id, patch.label) for patch in patches if patch), case.targets))
    return searcher.collection.counts().regions


def _ranked(
    searcher: Searcher, cases: Sequence[_Case], progress: Progress, gallery: Gallery | None, **options: Any
) -> Iterator[tuple[_Case, Iterator[Ranked]]]:
    """Marked patches take no place. Reports often, which lets a job be cancelled and give way to searches."""
    for start in range(0, len(cases), _QUERIES_PER_STEP):
        step = cases[start : start + _QUERIES_PER_STEP]
        queries = [
            SearchQuery(**case.query.model_dump(include=set(MarkedQuery.model_fields)), every_frame=True, **options)
            for case in step
        ]
        for case, hits in zip(step, searcher.rankings(queries, [each.mention for each in step], gallery), strict=True):
            marks = {*case.query.right, *case.query.wrong}
            yield case, (hit for hit in hits if hit.id not in marks)
        progress("Evaluating", start + len(step), len(cases))
