"""Every likely match of some queries, with one box and one class for each object."""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from indexer.sources.originals import find_original, has_changed
from probe.reading.parts import Reading
from probe.text.mentions import Mention
from service.concepts.known import KnownConcepts
from service.concepts.reviewing import concepts_of
from service.datasets.competing import Competition
from service.datasets.events import events_first
from service.datasets.judged import Judged, unfinished_notes
from service.datasets.matches import ROW, Rows, by_photo, clipped, likeliest_first
from service.datasets.queries import FindQuery, FindRequest
from service.datasets.schemas import ClassCount, FindResult, NamedQuery
from service.engine import Engine
from service.search.marks import left_out_notes
from service.search.omissions import undated_notes
from service.search.queries import PatchFilter, SearchQuery
from service.search.searcher import Searcher
from service.search.wording import LIKELY, WEAK, reading_remarks, weak_evidence
from service.search.words import picked_word
from store import Collection, StoredPhoto
from store.boxes import overlaps
from store.errors import InvalidInputError
from store.inputs.text import clean_text
from store.progress import Progress, silent
from store.wording import counted

_PHOTOS_PER_STEP = 64
_CLAIMS_OF_A_PATCH = 3
_MOST_EXPLAINED = 10  # Of the queries whose class has no match.
_SUREST = 1 - 1e-9  # Only a mark is certain, so that no other claim beats it.
_NOTES = {
    "contested": "{} fitted more than one class. Each went to the one that fits it best.",
    "changed": "Left out {} that changed since indexing, so that the boxes no longer fit. Index the folder again.",
    "missing": "No picture was found for {}. Only COCO JSON and CSV can include those.",
    "marks": "Ignored the marks of {} that the collection does not have.",
}
_NOTED = {"contested": ("box", "boxes"), "changed": ("photo",), "missing": ("photo",), "marks": ("patch", "patches")}


def find_matches(
    engine: Engine, request: FindRequest, progress: Progress = silent, among: frozenset[int] | None = None
) -> tuple[FindResult, Rows]:
    """The counts, and the matches with the likeliest first. With `among`, only those photos' matches are complete.

    Those that repeat an event follow the listed ones.
    """
    searcher, noted = engine.searcher().among(among), Counter[str]()
    searcher.require_calibration()
    concepts, queries = _asked(searcher, request)
    mentions = [_located(engine, query, partial(progress, "Reading", 0, len(queries))) for query in queries]
    searches = list(map(_as_search, queries))
    known = [searcher.concepts(query) if query.ignore_concepts else concepts for query in queries]
    readings = list(map(searcher.reading, searches, mentions, known))
    alone = [each.names.alone(reading) for each, reading in zip(known, readings, strict=True)]
    judged = Judged(engine.collection, concepts, alone, list(map(searcher.filter, searches)))
    finished = judged.finished() if request.finished_only or None not in alone else set()
    picked = map(picked_word, searches, mentions, readings, (each.names for each in known))
    read = _named(queries, readings, alone, list(picked))
    names = list(dict.fromkeys(query.name for query in read))
    classes = np.array([names.index(query.name) for query in read])
    competition = Competition.among(searcher, queries, classes, list(map(searcher.teacher.scored, readings, known)))
    claims = _claims(searcher, queries, mentions, known, competition, progress)
    claims = judged.with_verdicts(competition.decided(claims, progress))
    for number, query in enumerate(queries):
        if alone[number] and query.wrong:
            claims = claims[(claims["query"] != number) | ~np.isin(claims["patch"], query.wrong)]
    if request.finished_only:
        claims = claims[np.isin(claims["photo"], list(finished))]
    rows = _one_box_each(engine.collection, claims, queries, classes, noted, progress)
    marked = {patch for query in queries for patch in query.right + query.wrong}
    noted["marks"] = engine.collection.patches(marked).count(None)
    notes = [] if request.review else [remark for query in read for remark in reading_remarks(query)]
    notes += [text.format(counted(noted[key], *_NOTED[key])) for key, text in _NOTES.items() if noted[key]]
    undated = max(map(searcher.undated, searches))
    notes += [*undated_notes(undated), *searcher.unembedded_notes()]
    notes += dict.fromkeys(note for search in searches for note in searcher.mark_notes(search))
    unmatched = np.flatnonzero(~np.isin(classes, classes[claims["query"]]))[:_MOST_EXPLAINED].tolist()
    for number in [] if request.review else unmatched:
        search = searches[number].model_copy(update={"min_probability": WEAK, "exact": False, "look_closer": False})
        best = next(searcher.ranked(search, mentions[number], concepts=known[number]), None)
        if best and best.probability and best.probability < min(queries[number].min_probability, LIKELY):
            notes.append(weak_evidence(read[number], best.probability))
    notes += _lost_marks(engine.collection, queries, classes, claims, rows)
    photos = set(rows["photo"].tolist())
    background = sorted(finished - set(claims["photo"].tolist())) if request.review or request.finished_only else []
    unfinished = 0 if None in alone else len(photos - finished)
    unfinished = judged.count_photos() - len(finished) if request.finished_only else unfinished
    rows, video = events_first(engine.collection, rows, queries)
    return FindResult(
        video=video,
        patches=len(rows),
        photos=len(photos) + len(background),
        classes=_class_counts(names, classes[rows["query"]], rows["photo"]),
        queries=read,
        undated=undated,
        unfinished=unfinished,
        background=background,
        notes=notes + unfinished_notes(unfinished, request.finished_only),
    ), rows


def _asked(searcher: Searcher, request: FindRequest) -> tuple[KnownConcepts, list[FindQuery]]:
    if (review := request.review) is None:
        return searcher.teacher.stored(), request.queries
    concepts, reviewed = concepts_of(searcher, review)
    where = PatchFilter(root=review.root, folder=review.folder)
    return concepts, request.queries or [FindQuery.of_concept(name, filter=where) for name in reviewed.names]


def _lost_marks(
    collection: Collection, queries: Sequence[FindQuery], classes: np.ndarray, claims: Rows, rows: Rows
) -> list[str]:
    """Why patches that are marked right, and that passed the filter, are not in the set under their class."""
    lost: dict[str, set[int]] = defaultdict(set)
    kept = rows[rows["probability"] == 1]
    class_of = dict(zip(kept["patch"].tolist(), classes[kept["query"]].tolist(), strict=True))
    claimed = set(claims["patch"][claims["probability"] == 1].tolist())
    for query, owner in zip(queries, classes.tolist(), strict=True):
        missing = [mark for mark in query.right if mark in claimed and class_of.get(mark) != owner]
        for patch in filter(None, collection.patches(missing)):
            if patch.id in class_of:
                lost["they are also marked right for an earlier class, which has them"].add(patch.id)
            elif has_changed(collection, patch.photo):
                lost["their photos changed since indexing"].add(patch.id)
            else:
                lost["their boxes lie outside their photos"].add(patch.id)
    return [note for reason, ids in lost.items() for note in left_out_notes(list(ids), reason)]


def _class_counts(names: Sequence[str], classes: np.ndarray, photos: np.ndarray) -> list[ClassCount]:
    """`classes` and `photos` have an entry for each match."""
    patch_counts = np.bincount(classes, minlength=len(names))
    photo_counts = np.bincount(np.unique(photos * len(names) + classes) % len(names), minlength=len(names))
    return [ClassCount(name=name, patches=patch_counts[at], photos=photo_counts[at]) for at, name in enumerate(names)]


def _located(engine: Engine, query: FindQuery, pause: Callable[[], None]) -> Mention:
    pause()
    try:
        return engine.locate(query)
    except InvalidInputError as error:
        raise type(error)(f'"{query.caption[:80]}": {error}') from None


def _named(
    queries: Sequence[FindQuery],
    readings: Sequence[Reading],
    concepts: Sequence[str | None],
    picked: Sequence[dict[str, Any]],
) -> list[NamedQuery]:
    """Names that differ only in letter case or spacing are one class, spelled as it first was."""
    spellings: dict[str, str] = {}
    named = []
    for query, reading, concept, read in zip(queries, readings, concepts, picked, strict=True):
        name = clean_text(query.name or concept or " or ".join(noun.word for noun in reading.subjects))
        named.append(NamedQuery(name=spellings.setdefault(name.casefold(), name), **read))
    return named


def _as_search(query: FindQuery) -> SearchQuery:
    # Without any cut, a search would go on to list duplicates and the patches that are marked wrong.
    least = max(query.min_probability, sys.float_info.min)
    return SearchQuery(
        **query.model_dump(exclude={"name"}) | {"min_probability": least, "exact": True, "every_frame": True}
    )


def _claims(
    searcher: Searcher,
    queries: Sequence[FindQuery],
    mentions: Sequence[Mention],
    known: Sequence[KnownConcepts],
    competition: Competition,
    progress: Progress,
) -> Rows:
    """The queries' matches and rival claims. The queries of a class share their wrong marks."""
    classes = competition.classes
    refused: dict[int, set[int]] = defaultdict(set)
    for query, owner in zip(queries, classes.tolist(), strict=True):
        refused[owner].update(query.wrong)
    parts, size = [np.empty(0, ROW)], 0
    regions = searcher.collection.counts().regions
    for number, (query, mention) in enumerate(zip(queries, mentions, strict=True)):
        pause = partial(progress, "Finding", number, len(queries))
        pause()
        wrong = refused[classes[number]] - set(query.right)
        search = _as_search(query.model_copy(update={"min_probability": competition.least(number)}))
        hits = (hit for hit in searcher.ranked(search, mention, pause, known[number]) if hit.probability)
        part = np.fromiter(((h.id, h.photo, number, h.score, h.probability, 0) for h in hits if h.id not in wrong), ROW)
        part["probability"][(part["probability"] == 1) & ~np.isin(part["patch"], query.right)] = _SUREST
        parts.append(part)
        size += len(part)
        if size > 2 * _CLAIMS_OF_A_PATCH * regions:  # Many queries may each claim most patches.
            parts = [_best_claims(np.concatenate(parts))]
            size = len(parts[0])
    progress("Finding", len(queries), len(queries))
    return _best_claims(np.concatenate(parts))


def _best_claims(rows: Rows) -> Rows:
    """Of each patch. The others are its rivals."""
    rows, most = likeliest_first(rows), _CLAIMS_OF_A_PATCH
    rows = rows[np.argsort(rows["patch"], kind="stable")]
    return np.concatenate([rows[:most], rows[most:][rows["patch"][most:] != rows["patch"][:-most]]])


def _one_box_each(
    collection: Collection,
    claims: Rows,
    queries: Sequence[FindQuery],
    classes: np.ndarray,
    noted: Counter[str],
    progress: Progress,
) -> Rows:
    """Settles the claims photo by photo, and counts in `noted` what the user should hear of."""
    kept, size, done = np.empty_like(claims), 0, 0
    for number, (photo_id, rows) in enumerate(by_photo(likeliest_first(claims))):
        if number % _PHOTOS_PER_STEP == 0:
            progress("Checking", done, len(claims))
        done += len(rows)
        photo = collection.photo(photo_id)
        if photo is None or (boxes := collection.boxes(photo_id)) is None:
            continue
        if has_changed(collection, photo):
            noted["changed"] += 1
            continue
        noted["missing"] += not find_original(collection, photo)
        stored = rows["patch"] >= 0
        rows["box"][stored] = boxes[rows["patch"][stored] - photo_id, :4]
        winners, contested = _settle(photo, rows, queries, classes)
        noted["contested"] += contested
        kept[size : size + len(winners)] = rows[winners]
        size += len(winners)
    return likeliest_first(kept[:size])


def _settle(photo: StoredPhoto, rows: Rows, queries: Sequence[FindQuery], classes: np.ndarray) -> tuple[list[int], int]:
    """The claims that duplicate no likelier one, and how many of them beat another class. Right marks all stay."""
    asked, patches, boxes = rows["query"], rows["patch"], rows["box"]
    fits = overlaps(boxes, boxes)
    winners: list[int] = []
    contested = set()
    for row, box in enumerate(boxes.tolist()):
        x1, y1, x2, y2 = clipped(box, photo.width, photo.height)
        limit = 1 if rows["probability"][row] == 1 else queries[asked[row]].max_overlap
        rivals = [other for other in winners if patches[other] == patches[row] or fits[row, other] > limit]
        contested |= {other for other in rivals if classes[asked[other]] != classes[asked[row]]}
        if not rivals and min(x2 - x1, y2 - y1) > 0.01:
            winners.append(row)
    return winners, len(contested)
