"""How a published index stands to the records: level, behind, or built from other records altogether."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from store.changes import Change, Revision
from store.collection import Collection
from store.errors import DamagedError, NotFoundError
from store.index.base import BACKENDS, Projection, load_backend
from store.index.projecting import embeddings_read
from store.index.stored import backend_state, code_parts, stamp_of
from store.manifest import IndexState
from store.records import Regions, StoredPhoto

FOREIGN = "The index was built from other records than these, as happens when they are restored from a backup."


@dataclass(frozen=True)
class Lag:
    """What a server has to make up for until the next `update_index`.

    `patches` are new or must be projected again. `removals` counts the change log's new entries, of any kind.
    A `foreign` index was built from other records, and cannot be searched.
    """

    patches: int = 0
    removals: int = 0
    foreign: bool = False


def index_lag(collection: Collection, projection: Projection | None = None) -> Lag:
    """Without the published probe as `projection`, attached embeddings count only if the index has codes."""
    publication, now = collection.manifest.publication, collection.revision()
    if publication is None:
        return Lag(now.next_id, now.changes)
    state = publication.index
    if is_foreign(collection, state):
        return Lag(now.next_id, now.changes, foreign=True)
    since = stamp_of(collection, state).changes
    names = embeddings_read(projection) if projection else collection.manifest.embeddings if code_parts(state) else ()
    stale = stale_ranges(collection.changes(since, now.changes), frozenset(names), state.stop) if names else []
    return Lag(now.next_id - state.stop + sum(map(len, stale)), now.changes - since)


def is_foreign(collection: Collection, state: IndexState) -> bool:
    """Contacts no server."""
    stamp = stamp_of(collection, state)
    lineage = collection.lineage(Revision(state.stop, stamp.changes))
    if lineage is None or stamp.lineage not in (None, lineage):
        return True
    # The first release's writes leave no lineage, so a sample of the rows is compared too.
    if state.backend in BACKENDS and (differs := getattr(load_backend(state.backend), "sample_differs", None)):
        with suppress(DamagedError):  # Whoever opens the index reports that.
            return bool(differs(collection, backend_state(state)))
    return False


def stale_ranges(changes: Iterable[Change], embeddings: frozenset[str], stop: int) -> list[range]:
    """The patch ids, ascending, of each photo below `stop` that has gained one of those embeddings."""
    stale = {change.ids for change in changes if change.kind == "attached" and change.name in embeddings}
    return sorted((ids for ids in stale if ids and ids.start < stop), key=lambda ids: ids.start)


def stale_since(collection: Collection, projection: Projection, state: IndexState, revision: Revision) -> list[range]:
    """The photos in that index which the projection would now see differently."""
    if not (names := embeddings_read(projection)):
        return []
    return stale_ranges(collection.changes(stamp_of(collection, state).changes, revision.changes), names, state.stop)


def read_photos(collection: Collection, ranges: Sequence[range]) -> Iterator[tuple[StoredPhoto, Regions]]:
    """Those of the photos that are still there."""
    for photo in filter(None, (collection.photo(ids.start) for ids in ranges)):
        try:
            regions = collection.regions(photo)
        except NotFoundError:
            continue
        yield photo, regions


def replay_start(first: int, removed: Sequence[range], stop: int) -> int:
    """`removed` are the log's entries from `first` on. Return the first that took away a patch below `stop`."""
    return first + next((number for number, ids in enumerate(removed) if ids and ids.start < stop), len(removed))
