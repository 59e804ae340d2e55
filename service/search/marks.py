"""The patches that a user has judged right or wrong."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from string import ascii_letters

import numpy as np

from probe.retrieval.scope import Example, Scope
from probe.retrieval.selection import Ranked, Selection
from probe.retrieval.stages import Term
from service.search.queries import MarkedQuery, SearchQuery
from store import Collection, Patch, Regions
from store.checked_ids import checked_id, number_in
from store.errors import InvalidInputError, NotFoundError
from store.index import Filter
from store.records import normal_form

_IDS_NOTED = 10


def apply_marks(
    collection: Collection, query: SearchQuery, term: Term, scope: Scope, selection: Selection
) -> tuple[Term, Selection]:
    """Every mark teaches the term, but only those that pass the filter are hits. Removed patches are ignored."""
    require_own_marks(collection, query.checked)
    right, wrong = (_read(collection, ids, scope) for ids in (query.right, query.wrong))
    refined = term.refined([example for _, example in right], [example for _, example in wrong])

    def judged(marked: list[tuple[Patch, Example]], probability: float) -> list[Ranked]:
        shown = [(patch, example) for patch, example in marked if _matches(patch, scope.where)]
        scores = refined.scores(scope, [example for _, example in shown]) if shown else np.empty(0)
        hits = (Ranked(p.id, p.photo.id, s, probability) for (p, _), s in zip(shown, scores.tolist(), strict=True))
        return sorted(hits, key=lambda hit: (-hit.score, hit.id))

    left_out = frozenset(query.right + query.wrong)
    return refined, replace(selection, right=judged(right, 1.0), wrong=judged(wrong, 0.0), left_out=left_out)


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


def _read(collection: Collection, ids: Sequence[int], scope: Scope) -> list[tuple[Patch, Example]]:
    found: list[tuple[Patch, Example]] = []
    photos: dict[int, Regions] = {}
    for patch in filter(None, collection.patches(sorted(set(ids)))):
        with suppress(NotFoundError):
            if patch.photo.id not in photos:
                scope.pause()
                photos[patch.photo.id] = collection.regions(patch.photo)
            found.append((patch, Example(photos[patch.photo.id], patch.id - patch.photo.id, patch.photo.id)))
    return found


def _matches(patch: Patch, where: Filter) -> bool:
    photo = patch.photo
    return (
        (not where.labels or patch.label.casefold() in {label.casefold() for label in where.labels})
        and where.root in (None, photo.root)
        and normal_form(photo.path).startswith(normal_form(where.path_prefix))
        and patch.confidence >= (where.min_confidence or 0)
        and (where.taken_from is None or where.taken_from <= (photo.taken or ""))
        and (where.taken_to is None or (photo.taken is not None and photo.taken <= where.taken_to))
    )
