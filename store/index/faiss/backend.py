"""The embedded back end: a few FAISS shards, of which an update rewrites only the small, recent ones."""

from itertools import takewhile

from store.collection import Collection
from store.errors import DamagedError
from store.index.base import Segment
from store.index.building import Build
from store.index.faiss import shard
from store.index.faiss.hardware import faiss_device
from store.index.faiss.shard import ShardInfo
from store.index.freshness import first_removal
from store.index.rows import PatchRows, parts_to_keep, verify_rows
from store.index.stored import from_stored, to_stored
from store.manifest import IndexState, Part
from store.parts import REPAIR, verified_folder


def build(build: Build) -> IndexState:
    collection, revision, previous = build.collection, build.revision, build.previous
    faiss_device(build.device)
    shards, first, changes = [], revision.changes, []
    if previous:
        first, changes = previous.removals, collection.changes(previous.removals, revision.changes)
        rows = list(_rows(collection, previous).values())
        shards = _shards(previous)[: parts_to_keep(rows, changes, build.stale, revision.next_id, shard.MAX_ROWS)]
        shards = list(takewhile(lambda kept: not kept[1].too_large_to_be_flat, shards))
    start = shards[-1][1].stop if shards else 0
    replay_from = first + first_removal(changes, start)  # Kept shards still hold removed rows, which readers must drop.
    photos = build.projected_from(start, "Building the index")
    while written := shard.write_shard(collection, photos, build.projection.sample_queries, build.device):
        shards.append(written)
    details = {"shards": [to_stored(info) for _, info in shards]}
    parts = tuple(part for part, _ in shards)
    return IndexState("faiss", build.projection.space, revision.next_id, replay_from, parts, details)


def open_segments(collection: Collection, state: IndexState, device: str) -> list[Segment]:
    faiss_device(device)
    return [shard.open_shard(collection, part, info, device) for part, info in _shards(state)]


def retire(collection: Collection, old: IndexState, new: IndexState | None) -> None:
    """Shards are folders under published/, which the caller removes."""


def verify(collection: Collection, state: IndexState) -> list[str]:
    return verify_rows(collection, _rows(collection, state), state.stop)


def check_format(collection: Collection, state: IndexState) -> None:
    _rows(collection, state)


def sample_differs(collection: Collection, state: IndexState) -> bool:
    return any(rows.sample_differs(collection) for rows in _rows(collection, state).values())


def _shards(state: IndexState) -> list[tuple[Part, ShardInfo]]:
    try:
        infos = [from_stored(ShardInfo, info, "A shard of the index") for info in state.details["shards"]]
        return list(zip(state.parts, infos, strict=True))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise DamagedError(f"The manifest's list of shards is damaged ({error!r}). {REPAIR}") from error


def _rows(collection: Collection, state: IndexState) -> dict[str, PatchRows]:
    return {part.name: shard.read_rows(verified_folder(collection, part)) for part, _ in _shards(state)}
