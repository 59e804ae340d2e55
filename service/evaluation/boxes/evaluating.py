"""Running `find` on the labelled photos, and putting the report together."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from probe.evaluation.average_precision import HITS_PER_PHOTO
from probe.evaluation.instances import AnnotatedPhoto, Instances
from service.datasets.finding import find_matches
from service.datasets.found import Queries, listed_queries
from service.datasets.matches import likeliest_first
from service.datasets.queries import FindQuery, FindRequest
from service.datasets.schemas import NamedQuery
from service.engine import Engine, engine_for
from service.evaluation.boxes.figures import CUTS, class_figures, mean_figures
from service.evaluation.boxes.judging import Truth, grouped
from service.evaluation.boxes.misses import Misses
from service.evaluation.boxes.schemas import BoxEvaluation, BoxOptions, BoxRequest
from service.evaluation.seen import learned_from, marked_photos
from service.labels import read_instances, spoken_name
from service.search.marks import unchecked_notes
from service.search.searcher import Searcher
from service.search.wording import bracketed, reading_remarks
from service.validation import parse
from store.errors import InvalidInputError
from store.progress import Progress, silent
from store.wording import counted

_NAMES_NOTED = 10


def evaluate_boxes(
    engine: Engine | str | Path,
    instances: str | Path,
    progress: Progress = silent,
    *,
    queries: Queries | None = None,
    **options: Any,
) -> BoxEvaluation:
    """How well `find` does against a COCO instances file. `engine` may be a collection's folder.

    `queries` are as for `find`, and are named after the file's classes. Left out: "a [name]" for every class.
    The options are `ks`, `include_seen`, and FindQuery's fields, such as `min_probability`.
    """
    with engine_for(engine) as opened:
        labels = read_instances(Path(instances), opened.collection)
        request = box_request(labels.classes, queries, options)
        notes = unchecked_notes(opened.collection, request.queries) if isinstance(queries, Path) else []
        result = measure(opened, labels, request, progress)
    result.notes += notes
    return result


def box_request(classes: Sequence[str], queries: Queries | None, options: Mapping[str, Any]) -> BoxRequest:
    own = {name: value for name, value in options.items() if name in BoxOptions.model_fields}
    shared = {name: value for name, value in options.items() if name not in own}
    if queries is None:
        if not classes:
            raise InvalidInputError("The label file lists no classes.")
        spoken = {name: spoken_name(name) for name in classes}
        queries = [{"name": name, "caption": f"a {each}", "span": (2, 2 + len(each))} for name, each in spoken.items()]
    return parse(BoxRequest, own | {"queries": listed_queries(queries, shared)})


def measure(engine: Engine, labels: Instances, request: BoxRequest, progress: Progress) -> BoxEvaluation:
    """It finds twice, since a lower cut can change which class an object goes to.

    The queries' own cuts give the set that would be exported, and the lowest cut gives the ranking behind AP.
    """
    scored, seen_notes = _scored_photos(engine.searcher(), labels, request)
    among = frozenset(entry.photo.id for entry in scored)

    def find(stage: str, queries: Sequence[FindQuery]) -> tuple[list[NamedQuery], np.ndarray]:
        def report(step: str, done: int, total: int) -> None:
            progress(f"{step} {stage}", done, total)

        result, rows = find_matches(engine, FindRequest(queries=list(queries)), report, among)
        return result.queries, likeliest_first(rows)

    read, likely_rows = find("at the cut", request.queries)
    categories = _categories(labels.classes, read)
    lowest = [
        each.model_copy(update={"min_probability": min(CUTS[-1], each.min_probability)}) for each in request.queries
    ]
    truth, all_rows = Truth(engine.collection, scored, progress), find("to the end", lowest)[1]
    likely, ranked = (truth.judge(rows, categories, progress) for rows in (likely_rows, all_rows))

    asked = {category: np.flatnonzero(categories == category) for category in categories[categories >= 0].tolist()}
    boxes, at_cut, to_end = (grouped(each, "category") for each in (truth.boxes, likely, ranked))
    cap = HITS_PER_PHOTO if truth.most_in_a_photo <= HITS_PER_PHOTO else None
    classes, by_cut = [], []
    for category, numbers in asked.items():
        figures, shares = class_figures(boxes[category], at_cut[category], to_end[category], request.ks, cap)
        name, captions = labels.classes[category], [bracketed(read[number]) for number in numbers]
        classes.append(figures.model_copy(update={"name": name, "queries": captions}))
        by_cut.append(shares)

    misses = Misses(engine.collection, labels.classes, truth, likely, ranked)
    notes = [*labels.notes, *_class_notes(labels.classes, read, categories), *seen_notes]
    notes += [remark for query in read for remark in reading_remarks(query)] + engine.searcher().unembedded_notes()
    if cap is None:
        notes.append(f"A photo has over {HITS_PER_PHOTO} boxes of a class, so AP drops COCO's limit of that many hits.")
    return BoxEvaluation(
        photos=len(scored),
        left_out=len(labels.photos) - len(scored),
        mean=mean_figures(classes, by_cut),
        classes=classes,
        missed=misses.missed([(boxes[category], at_cut[category]) for category in asked]),
        wrong=misses.wrong([at_cut[category] for category in asked]),
        notes=notes,
    )


def _scored_photos(
    searcher: Searcher, labels: Instances, request: BoxRequest
) -> tuple[list[AnnotatedPhoto], list[str]]:
    """With a note on those that the search has learned from."""
    learned, marked = learned_from(searcher, request.queries), marked_photos(searcher.collection, request.queries)
    unseen = [entry for entry in labels.photos if not (learned(entry.photo) or entry.photo.id in marked)]
    if len(unseen) == len(labels.photos):
        return unseen, []
    seen = f"{counted(len(labels.photos) - len(unseen), 'photo')} that the probe, a concept or the marks learned from"
    if request.include_seen:
        return labels.photos, [f"The figures are flattered by {seen}."]
    if not unseen:
        raise InvalidInputError(
            "The search has learned from every photo that the file labels, so the figures would flatter it. "
            "Label other photos, or score these all the same with include_seen (--include-seen)."
        )
    return unseen, [f"Left out {seen}."]


def _categories(classes: Sequence[str], queries: Sequence[NamedQuery]) -> np.ndarray:
    """Each query's position among the file's classes, or -1. `hard_hat` is "Hard hat", unless the file has both."""
    places = {_loosely(name): at for at, name in enumerate(classes)}
    exact = {name.casefold(): at for at, name in enumerate(classes)}
    found = np.array([exact.get(each.name.casefold(), places.get(_loosely(each.name), -1)) for each in queries])
    if found.max() < 0:
        raise InvalidInputError(
            f"No query is named after a class of the label file, which has {_listed(classes)}. "
            "Give each query its class, in a table with the columns class and query."
        )
    return found


def _loosely(name: str) -> str:
    return " ".join(name.casefold().replace("_", " ").split())


def _class_notes(classes: Sequence[str], queries: Sequence[NamedQuery], categories: np.ndarray) -> list[str]:
    notes, asked = [], set(categories.tolist())
    if unasked := [name for at, name in enumerate(classes) if at not in asked]:
        notes.append(f"Not scored, for want of a query: {_listed(unasked)}.")
    if unknown := list(dict.fromkeys(query.name for query, at in zip(queries, categories, strict=True) if at < 0)):
        notes.append(f"These compete for objects, but are no class of the label file: {_listed(unknown)}.")
    return notes


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_NOTED
    return ", ".join(f"'{name}'" for name in names[:_NAMES_NOTED]) + f" and {more:,} more" * (more > 0)
