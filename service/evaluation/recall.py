"""Recall of the held-out pairs, or of a user's queries."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from probe import held_out_pairs
from probe.evaluation.recall import MISS, rank, recall_at
from probe.text.mentions import Mention
from service.engine import Engine
from service.evaluation.schemas import EvaluationQuery, EvaluationRequest, EvaluationResult, Outcome
from service.search.searcher import Searcher
from store import Collection, Patch
from store.boxes import overlaps
from store.errors import InvalidInputError, NotFoundError
from store.progress import Progress, silent
from store.records import Floats

_SAME_OBJECT = 0.5
_COLLECTION_DEPTH = 100
_QUERIES_PER_STEP = 8  # Small steps let a job be cancelled, and give way to searches.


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
    outcomes = [Outcome(query=row, caption=query.caption, word=query.word) for row, query in enumerate(queries)]
    cases = [case for entry in zip(queries, outcomes, strict=True) if (case := _resolve(searcher, *entry))]
    vectors = np.zeros((len(cases), searcher.probe.sample_queries.shape[1]), np.float32)
    for start in range(0, len(cases), _QUERIES_PER_STEP):
        step = slice(start, start + _QUERIES_PER_STEP)
        vectors[step] = searcher.encoder.encode([case.mention for case in cases[step]]).vectors
        if request.gallery == "collection":
            _rank_in_collection(searcher, cases[step], vectors[step], request)
        progress("Evaluating", start + len(cases[step]), len(cases))
    among_targets = request.gallery == "targets"
    size = _rank_among_targets(searcher, cases, vectors) if among_targets else searcher.collection.counts().regions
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
        mention = query.mention()
        outcome.word, outcome.span = mention.word, mention.span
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
    roots = [root for _, root, path in collection.names(query.image) if path == query.image]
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


def _rank_among_targets(searcher: Searcher, cases: Sequence[_Case], vectors: Floats) -> int:
    gallery: dict[int, tuple[Floats, str]] = {}
    for photo, targets in groupby(sorted((case.target for case in cases), key=lambda p: p.id), key=lambda p: p.photo):
        try:
            projected = searcher.probe.project(searcher.collection.regions(photo))
        except NotFoundError:
            continue
        gallery |= {target.id: (projected[target.id - photo.id], target.label) for target in targets}
    for case in cases:
        if case.target.id not in gallery:
            case.outcome.problem = "Its photo was removed during the evaluation."
    ids, rows = list(gallery), {patch_id: row for row, patch_id in enumerate(gallery)}
    if kept := [row for row, case in enumerate(cases) if case.target.id in rows]:
        regions, labels = zip(*gallery.values(), strict=True)
        ranks = rank(vectors[kept], np.array(regions), [rows[cases[row].target.id] for row in kept], labels)
        for row, own, category, best in zip(kept, ranks.instance, ranks.category, ranks.best, strict=True):
            outcome = cases[row].outcome
            outcome.rank, outcome.category_rank, outcome.best_patch_id = int(own), int(category), ids[best]
    return len(gallery)


def _rank_in_collection(
    searcher: Searcher, cases: Sequence[_Case], vectors: Floats, request: EvaluationRequest
) -> None:
    found = searcher.index.search(vectors, max(_COLLECTION_DEPTH, *request.ks), exact=request.exact)
    for case, hits in zip(cases, found, strict=True):
        outcome, target = case.outcome, case.target
        patches = [patch for patch in searcher.collection.patches(hits.ids.tolist()) if patch]
        outcome.best_patch_id = patches[0].id if patches else None
        for place, patch in reversed(list(enumerate(patches, start=1))):
            if patch.id == target.id:
                outcome.rank = place
            if patch.id == target.id or (target.label and patch.label == target.label):
                outcome.category_rank = place
