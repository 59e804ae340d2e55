"""The embedded back end: a few FAISS shards, of which an update rewrites only the small, recent ones."""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from store.collection import Collection, Revision
from store.index.base import Projection, Segment
from store.index.faiss import shard
from store.index.faiss.candidates import faiss_device
from store.index.faiss.shard import ShardInfo
from store.manifest import IndexState, Part
from store.parts import verified_folder
from store.progress import Progress
from store.records import Regions, StoredPhoto

_MAX_REMOVED_SHARE = 0.25


def build(
    collection: Collection,
    projection: Projection,
    revision: Revision,
    previous: IndexState | None,
    device: str,
    progress: Progress,
) -> IndexState:
    device = faiss_device(device)
    shards = _worth_keeping(collection, previous, revision) if previous else []
    # Kept shards still hold removed rows, so readers must go on replaying those removals.
    removals = previous.removals if previous and shards else revision.removals
    photos = _reporting(collection, shards[-1][1].stop if shards else 0, revision.next_id, progress)
    while written := shard.write_shard(collection, projection, photos, device):
        shards.append(written)
    details = {"shards": [asdict(info) for _, info in shards]}
    parts = tuple(part for part, _ in shards)
    return IndexState("faiss", projection.space, revision.next_id, removals, parts, details)


def open_segments(collection: Collection, state: IndexState, device: str) -> list[Segment]:
    device = faiss_device(device)
    return [shard.open_shard(collection, part, info, device) for part, info in _shards(state)]


def retire(collection: Collection, old: IndexState, new: IndexState | None) -> None:
    """Shards are only folders."""


def verify(collection: Collection, state: IndexState) -> list[str]:
    problems, start = [], 0
    for part, info in _shards(state):
        indexed = shard.read_rows(verified_folder(collection, part)).table["id"]
        stored = np.fromiter((i for photo in collection.photos(start, info.stop) for i in photo.patch_ids), np.int64)
        if absent := int(np.count_nonzero(~np.isin(stored, indexed))):
            problems.append(f"{part.name} lacks {absent} patches that are in the records.")
        start = info.stop
    if any(photo.labels for photo in collection.photos(start, state.stop)):
        problems.append("The index ends before the records that it claims to cover.")
    return problems


def _shards(state: IndexState) -> list[tuple[Part, ShardInfo]]:
    return [(part, ShardInfo(**info)) for part, info in zip(state.parts, state.details["shards"], strict=True)]


def _worth_keeping(collection: Collection, previous: IndexState, revision: Revision) -> list[tuple[Part, ShardInfo]]:
    """Shards up to the first that is largely removed, less those no larger than twice what follows them.

    Sizes then fall by half from one shard to the next, so there are few, and a patch is rewritten only
    a logarithmic number of times.
    """
    removed = collection.removals(previous.removals, revision.removals)
    kept = []
    for part, info in _shards(previous):
        rows = shard.read_rows(verified_folder(collection, part))
        spans = [rows.positions(ids) for ids in removed if ids.start < info.stop]
        if sum(span.stop - span.start for span in spans) > _MAX_REMOVED_SHARE * info.rows:
            break
        kept.append((part, info))
    following = revision.next_id - (kept[-1][1].stop if kept else 0)
    while kept and kept[-1][1].rows < min(2 * following, shard.MAX_ROWS):
        following += kept.pop()[1].rows
    return kept


def _reporting(
    collection: Collection, start: int, stop: int, progress: Progress
) -> Iterator[tuple[StoredPhoto, Regions]]:
    for photo, regions in collection.scan(start, stop):
        yield photo, regions
        progress("Building the index", photo.patch_ids.stop - start, stop - start)
