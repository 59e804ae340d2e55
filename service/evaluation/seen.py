"""The photos that a search has learned from, on which it does better than on new ones."""

from collections.abc import Callable, Sequence

from service.search.queries import MarkedQuery
from service.search.searcher import Searcher
from store import Collection, StoredPhoto


def learned_from(searcher: Searcher, queries: Sequence[MarkedQuery]) -> Callable[[StoredPhoto], bool]:
    """Whether a photo fitted the probe, or taught a concept that the queries use, even through another concept."""
    concepts, fitted, taught, sets = searcher.teacher.stored(), searcher.probe.card.seen_photos, set[int](), set[str]()
    captions = [query.caption for query in queries if not query.ignore_concepts]
    while captions:
        for _, name in concepts.names.find(captions.pop()):
            if (owner := concepts.owner(name)[0]).name not in sets:
                sets.add(owner.name)
                taught |= {photo for judged in concepts.judged(owner.name) for photo in judged.photos}
                captions += [concept.caption for concept in owner.concepts]
    return lambda photo: photo.id in taught or photo.identity in fitted


def marked_photos(collection: Collection, queries: Sequence[MarkedQuery]) -> set[int]:
    marks = {mark for query in queries for mark in query.right + query.wrong}
    return {patch.photo.id for patch in collection.patches(marks) if patch}
