"""Recall of the held-out pairs, or of a user's queries."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from probe import held_out_pairs
from probe.evaluation.places import Places, Target, TargetGallery, places_in
from probe.evaluation.recall import MISS, recall_at
from probe.retrieval.pipeline import ranking
from probe.retrieval.scope import Scope
from probe.retrieval.stages import Term
from probe.text.mentions import Mention
from service.engine import Engine
from service.evaluation.schemas import EvaluationQuery, EvaluationRequest, EvaluationResult, Outcome
from service.search.searcher import Searcher
from service.search.words import pointed_at
from store import Collection, Patch
from store.boxes import overlaps
from store.errors import InvalidInputError, NotFoundError
from store.progress import Progress, silent
from store.records import normal_form

_SAME_OBJECT = 0.5
_COLLECTION_DEPTH = 100
_QUERIES_PER_STEP = 8


@dataclass(frozen=True)
class _Case:
    outcome: Outcome
    mention: Mention
    target: Patch


def evaluate(
    engine: Engine, request: EvaluationRequest | None = None, progress: Progress = silent
) -> tuple[EvaluationResult, list[Outcome]]:
    """The figures, and each query's ranks. A query that cannot be answered counts as a miss."""
    request, searcher = request or EvaluationRequest(), engine.searcher()
    queries = request.queries or [
        EvaluationQuery(caption=pair.mention.caption, span=pair.mention.span, patch_id=pair.patch_id)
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
    seen = searcher.probe.card.seen_photos
    result = EvaluationResult(
        instance_recall=_recall([outcome.rank for outcome in outcomes], request.ks),
        category_recall=_recall([outcome.category_rank for outcome in outcomes], request.ks),
        queries=len(outcomes),
        unanswerable=len(unanswered),
        gallery=request.gallery,
        gallery_size=size,
        exact=among_targets or request.exact or not searcher.index.approximate,
        seen_in_training=sum(case.target.photo.identity in seen for case in cases),
        worst_misses=sorted(misses, key=lambda outcome: -(outcome.rank or MISS))[:12],
        unanswered=unanswered[:100],
    )
    return result, outcomes


def _recall(ranks: Sequence[int | None], ks: Sequence[int]) -> dict[str, float]:
    shares = recall_at(np.array([place or MISS for place in ranks]), sorted(ks))
    return {str(k): share for k, share in shares.items()}


def _resolve(searcher: Searcher, query: EvaluationQuery, outcome: Outcome) -> _Case | None:
    try:
        mention = pointed_at(query) or searcher.guess(query.caption)
        outcome.caption, outcome.word, outcome.span = mention.caption, mention.word, mention.span
        searcher.encoder.require_readable(mention)
        target = _target(searcher.collection, query)
    except (InvalidInputError, NotFoundError) as error:
        outcome.problem = str(error)
        return None
    outcome.patch_id, outcome.label = target.id, target.label
    return _Case(outcome, mention, target)


def _target(collection: Collection, query: EvaluationQuery) -> Patch:
    if query.image is None or query.box is None:
        return collection.patch(query.patch_id or 0)
    roots = [root for _, root, path in collection.names(query.image) if normal_form(path) == normal_form(query.image)]
    if query.root is None and len(roots) > 1:
        raise InvalidInputError(f"{query.image} is under several roots ({', '.join(roots)}). Give its root.")
    photo = collection.find(query.root or roots[0], query.image) if roots else None
    if photo is None:
        raise NotFoundError(f"There is no photo {query.image}.")
    fit = overlaps(query.box, collection.regions(photo).boxes)[0]
    if not fit.max(initial=0) >= _SAME_OBJECT:
        raise NotFoundError(
            f"No region of {query.image} overlaps the box at IoU {_SAME_OBJECT} (at best {fit.max(initial=0):.2f})."
        )
    return collection.patch(photo.id + int(fit.argmax()))


def _rank_among_targets(searcher: Searcher, cases: Sequence[_Case], progress: Progress) -> int:
    targets = [Target(case.target.id, case.target.photo.id, case.target.label) for case in cases]
    among = TargetGallery(searcher.collection, searcher.probe, targets)
    for (case, term), target in zip(_scored(searcher, cases, progress), targets, strict=True):
        _record(case.outcome, among.places(term, target))
        if case.outcome.rank is None:
            case.outcome.problem = "Its photo was removed during the evaluation."
    return len(among)


def _rank_in_collection(
    searcher: Searcher, cases: Sequence[_Case], progress: Progress, request: EvaluationRequest
) -> int:
    scope, depth = Scope(searcher.gallery, exact=request.exact), max(_COLLECTION_DEPTH, *request.ks)
    for case, term in _scored(searcher, cases, progress):
        patches = searcher.collection.patches(hit.id for hit in islice(ranking(term.stages(scope), scope), depth))
        found = ((patch.id, patch.label) for patch in patches if patch)
        _record(case.outcome, places_in(found, case.target.id, case.target.label))
    return searcher.collection.counts().regions


def _scored(searcher: Searcher, cases: Sequence[_Case], progress: Progress) -> Iterator[tuple[_Case, Term]]:
    """Reports often, which lets a job be cancelled and give way to searches."""
    terms = searcher.encoder.terms([case.mention for case in cases])
    for done, entry in enumerate(zip(cases, terms, strict=True), start=1):
        yield entry
        if done % _QUERIES_PER_STEP == 0 or done == len(cases):
            progress("Evaluating", done, len(cases))


def _record(outcome: Outcome, places: Places) -> None:
    outcome.rank, outcome.category_rank, outcome.best_patch_id = places.own, places.category, places.first_id
