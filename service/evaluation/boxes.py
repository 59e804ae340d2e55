"""Search over held-out photos, judged by people's boxes."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from probe.data.splits import split_of
from probe.evaluation import box_precision, suites
from probe.evaluation.box_precision import BoxScores, Found, TrueBoxes
from probe.evaluation.selection import is_held_out
from probe.retrieval.galleries import MemoryGallery
from probe.text.mentions import Mention
from service.engine import Engine
from service.labels import read_instances
from service.search.searcher import Searcher
from store import StoredPhoto
from store.progress import Progress, silent

_MOSTLY_BOXED = 0.8


def evaluate_boxes(engine: Engine, instances: str | Path, progress: Progress = silent) -> BoxScores:
    """Precision and own@k on the test photos, and the six figures on all photos that the probe has not seen."""
    searcher = engine.searcher()
    collection, card = searcher.collection, searcher.probe.card
    unseen = [
        p
        for p in collection.photos()
        if split_of(p.identity, card.seed) != "train" and p.identity not in card.seen_photos
    ]
    labels = read_instances(Path(instances), collection)
    truth = box_precision.true_boxes(labels.among(unseen))
    scores = _on_test_photos(
        searcher, [photo for photo in unseen if is_held_out(photo, searcher.probe)], truth, progress
    )
    boxed = box_precision.boxed_photos(truth)
    # In a file that covers the collection, a photo without boxes shows none of the classes. Otherwise it is unknown.
    photos = unseen if len(boxed) >= _MOSTLY_BOXED * len(unseen) else [photo for photo in unseen if photo.id in boxed]
    queries = suites.suite_queries(truth, [(p.id, text) for p in photos for text in collection.captions(p)])
    figures = suites.measure(queries, truth, _search_among(searcher, photos), progress)
    return replace(scores, figures=figures, suite_photos=len(photos), notes=labels.notes)


def _on_test_photos(searcher: Searcher, photos: list[StoredPhoto], truth: TrueBoxes, progress: Progress) -> BoxScores:
    ids = {photo.id for photo in photos}
    truth = {name: kept for name, boxes in truth.items() if (kept := {at: boxes[at] for at in boxes.keys() & ids})}
    queries, boxed = box_precision.box_queries(searcher.collection, photos, truth), box_precision.boxed_photos(truth)
    search, found = _search_among(searcher, [photo for photo in photos if photo.id in boxed]), []
    for query in queries:
        found.append(search(query.mention, box_precision.DEPTH))
        progress("Evaluating", len(found), len(queries))
    return box_precision.score_boxes(queries, found, truth)


def _search_among(searcher: Searcher, photos: list[StoredPhoto]) -> Callable[[Mention, int], Found]:
    """What an exact search would show if the collection held only those photos."""
    gallery = MemoryGallery(searcher.probe, ((photo, searcher.collection.regions(photo)) for photo in photos))
    return lambda mention, k: box_precision.found_boxes(next(searcher.encoder.terms([mention])), gallery, k)
