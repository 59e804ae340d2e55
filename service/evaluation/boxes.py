"""Search over held-out photos, judged by people's boxes."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from probe import Probe
from probe.evaluation import box_precision
from probe.evaluation.box_precision import BoxScores, Found
from probe.evaluation.selection import is_held_out
from service.engine import Engine
from service.schemas import SearchOptions
from service.search import ranking
from store import Collection, StoredPhoto
from store.index import Hits
from store.progress import Progress, silent
from store.records import Floats


def evaluate_boxes(engine: Engine, instances: str | Path, progress: Progress = silent) -> BoxScores:
    searcher = engine.searcher()
    collection = searcher.collection
    photos = [photo for photo in collection.photos() if is_held_out(photo, searcher.probe)]
    truth = box_precision.read_true_boxes(Path(instances), photos)
    queries = box_precision.box_queries(collection, photos, truth)
    vectors = searcher.encoder.encode([query.mention for query in queries], progress=progress).vectors
    boxed = box_precision.boxed_photos(truth)
    found = search_among(collection, searcher.probe, [photo for photo in photos if photo.id in boxed], vectors)
    return box_precision.score_boxes(queries, found, truth)


def search_among(collection: Collection, probe: Probe, photos: Sequence[StoredPhoto], vectors: Floats) -> list[Found]:
    """What an exact search would show if the collection held only those photos."""
    regions = np.concatenate([probe.project(collection.regions(photo)) for photo in photos]).astype(np.float16)
    gallery, options = regions.astype(np.float32), SearchOptions(k=box_precision.DEPTH)
    photo_of = {patch_id: photo.id for photo in photos for patch_id in photo.patch_ids}
    ids = np.array(list(photo_of))
    found: list[Found] = []
    for vector in vectors:
        best = partial(_best, ids, gallery @ vector)
        hits, _ = ranking.page(collection, best(ranking.first_depth(options)), best, options)
        found.append([(photo_of[hit.id], hit.box) for hit in hits])
    return found


def _best(ids: np.ndarray, scores: Floats, depth: int) -> Hits:
    top = np.argpartition(-scores, min(depth, len(scores)) - 1)[:depth]
    return Hits.best([Hits(ids[top], scores[top])], depth)
