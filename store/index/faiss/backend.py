"""The embedded back end: a few FAISS shards, of which an update rewrites only the small, recent ones."""

from store.changes import Revision
from store.collection import Collection
from store.errors import DamagedError
from store.index.base import Projection, Segment
from store.index.faiss import shard
from store.index.faiss.hardware import faiss_device
from store.index.faiss.shard import ShardInfo
from store.index.freshness import replay_start, stale_since
from store.index.projecting import projected, scan_with_progress
from store.index.rows import PatchRows, parts_to_keep, parts_unlike_records
from store.index.stored import backend_state, from_stored, to_stored
from store.manifest import IndexState, Part
from store.parts import REPAIR, verified_folder
from store.progress import Progress

UPDATES_PHOTOS = True


def build(
    collection: Collection,
    projection: Projection,
    revision: Revision,
    previous: IndexState | None,
    device: str,
    progress: Progress,
) -> IndexState:
    faiss_device(device)
    shards, first, removed = [], revision.removals, []
    if previous:
        first, removed = previous.removals, collection.removals(previous.removals, revision.removals)
        rows = list(_rows(collection, previous).values())
        stale = stale_since(collection, projection, previous, revision)
        shards = _shards(previous)[: parts_to_keep(rows, removed, stale, revision.next_id, shard.MAX_ROWS)]
    start = shards[-1][1].stop if shards else 0
    removals = replay_start(first, removed, start)  # Kept shards still hold removed rows, which readers must drop.
    stored = scan_with_progress(collection, start, revision.next_id, "Building the index", progress)
    photos = projected(projection, stored)
    while written := shard.write_shard(collection, photos, projection.sample_queries, device):
        shards.append(written)
    details = {"shards": [to_stored(info) for _, info in shards]}
    parts = tuple(part for part, _ in shards)
    return IndexState("faiss", projection.space, revision.next_id, removals, parts, details)


def open_segments(collection: Collection, state: IndexState, device: str) -> list[Segment]:
    faiss_device(device)
    return [shard.open_shard(collection, part, info, device) for part, info in _shards(state)]


def retire(collection: Collection, old: IndexState, new: IndexState | None) -> None:
    """Shards are only folders."""


def verify(collection: Collection, state: IndexState) -> list[str]:
    return parts_unlike_records(collection, _rows(collection, state), state.stop)


def check_format(collection: Collection, state: IndexState) -> None:
    _rows(collection, state)


def sample_differs(collection: Collection, state: IndexState) -> bool:
    return any(rows.sample_differs(collection) for rows in _rows(collection, state).values())


def _shards(state: IndexState) -> list[tuple[Part, ShardInfo]]:
    try:
        infos = [from_stored(ShardInfo, info, "A shard of the index") for info in state.details["shards"]]
        return list(zip(backend_state(state).parts, infos, strict=True))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise DamagedError(f"The manifest's list of shards is damaged ({error!r}). {REPAIR}") from error


def _rows(collection: Collection, state: IndexState) -> dict[str, PatchRows]:
    return {part.name: shard.read_rows(verified_folder(collection, part)) for part, _ in _shards(state)}
