"""The patches that a user has judged right or wrong."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from string import ascii_letters

import numpy as np

from probe.concepts.marks import PhotoMarks
from probe.concepts.teaching import Teachable, learn
from probe.retrieval.scope import Scope
from probe.retrieval.selection import Ranked, Selection
from probe.retrieval.stages import Term
from service.search.queries import MarkedQuery, SearchQuery
from store import Collection, Patch, Photo
from store.checked_ids import checked_id, number_in
from store.errors import InvalidInputError, NotFoundError
from store.index import Filter
from store.records import normal_form

_IDS_NOTED = 10


def apply_marks(
    collection: Collection, query: SearchQuery, teachable: Teachable, scope: Scope, selection: Selection
) -> tuple[Term, Selection]:
    """Every mark teaches the term, but only those that pass the filter are hits. Removed patches are ignored."""
    require_own_marks(collection, query.checked)
    right, wrong = (list(filter(None, collection.patches(sorted(set(ids))))) for ids in (query.right, query.wrong))
    by_photo: dict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, patches in enumerate((right, wrong)):
        for patch in patches:
            by_photo[patch.photo.id][side].append(patch.id)
    marks = [
        PhotoMarks(photo, np.array(yes, np.int64), np.array(no, np.int64))
        for photo, (yes, no) in sorted(by_photo.items())
    ]
    lesson = learn(teachable, marks)

    def judged(patches: list[Patch], probability: float) -> list[Ranked]:
        shown = (patch for patch in patches if _matches(patch, scope.where))
        hits = (Ranked(patch.id, patch.photo.id, lesson.marked.get(patch.id, 0), probability) for patch in shown)
        return sorted(hits, key=lambda hit: (-hit.score, hit.id))

    left_out = frozenset(query.right + query.wrong)
    return lesson.term, replace(selection, right=judged(right, 1.0), wrong=judged(wrong, 0.0), left_out=left_out)


def require_own_marks(collection: Collection, written: Iterable[int | str]) -> None:
    """Refuse an id whose check letters do not fit, or that these records never gave out. A removed patch's may stay."""
    for mark in written:
        try:
            collection.patch(mark)
        except NotFoundError:
            if not collection.gave_out(int(str(mark).rstrip(ascii_letters))):
                raise InvalidInputError(
                    f"This collection never had a patch {mark}. The marks were made in another collection, or after "
                    "the backup that this one was restored from."
                ) from None


def unchecked_notes(collection: Collection, queries: Sequence[MarkedQuery]) -> list[str]:
    """For marks in a file or a script, which outlast the collection that they were made in."""
    checked = {number_in(mark) for query in queries for mark in query.checked}
    bare = sorted({mark for query in queries for mark in query.right + query.wrong if mark not in checked})
    require_own_marks(collection, bare)
    patches = list(filter(None, collection.patches(bare)))
    meant = ", ".join(f"{checked_id(p)} ({p.label or 'no label'}, {p.photo.path})" for p in patches[:_IDS_NOTED])
    advice = "Marks without check letters may be another collection's. Here they mean"
    return [f"{advice} {meant}{', ...' * (len(patches) > _IDS_NOTED)}."] if patches else []


def filtered_notes(collection: Collection, right: Sequence[int], where: Filter) -> list[str]:
    dropped = [patch.id for patch in collection.patches(set(right)) if patch and not _matches(patch, where)]
    return left_out_notes(dropped, "the filter excludes them")


def left_out_notes(right: Sequence[int], reason: str) -> list[str]:
    listed = ", ".join(map(str, sorted(right)[:_IDS_NOTED])) + ", ..." * (len(right) > _IDS_NOTED)
    return [f"Some patches that are marked right ({listed}) are left out, because {reason}."] if right else []


def _matches(patch: Patch, where: Filter) -> bool:
    return (
        (not where.labels or patch.label.casefold() in {label.casefold() for label in where.labels})
        and patch.confidence >= (where.min_confidence or 0)
        and photo_matches(patch.photo, where)
    )


def photo_matches(photo: Photo, where: Filter) -> bool:
    return (
        where.root in (None, photo.root)
        and normal_form(photo.path).startswith(normal_form(where.path_prefix))
        and (where.taken_from is None or where.taken_from <= (photo.taken or ""))
        and (where.taken_to is None or (photo.taken is not None and photo.taken <= where.taken_to))
    )
