"""Search over held-out photos, judged by people's boxes."""

from pathlib import Path

from probe.evaluation import box_precision
from probe.evaluation.box_precision import BoxScores
from probe.evaluation.selection import is_held_out
from probe.retrieval.galleries import MemoryGallery
from service.engine import Engine
from store.progress import Progress, silent


def evaluate_boxes(engine: Engine, instances: str | Path, progress: Progress = silent) -> BoxScores:
    searcher = engine.searcher()
    collection = searcher.collection
    photos = [photo for photo in collection.photos() if is_held_out(photo, searcher.probe)]
    truth = box_precision.read_true_boxes(Path(instances), photos)
    queries = box_precision.box_queries(collection, photos, truth)
    boxed = box_precision.boxed_photos(truth)
    gallery = MemoryGallery(searcher.probe, ((p, collection.regions(p)) for p in photos if p.id in boxed))
    found = []
    for scorer in searcher.encoder.scorers([query.mention for query in queries]):
        found.append(box_precision.found_boxes(scorer, gallery, box_precision.DEPTH))
        progress("Evaluating", len(found), len(queries))
    return box_precision.score_boxes(queries, found, truth)
