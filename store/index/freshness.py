"""Whether a published index is up to date, behind the records, or built from other records."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from store.changes import Change, Revision
from store.collection import Collection
from store.errors import DamagedError, NotFoundError
from store.index.base import BACKENDS, load_backend
from store.index.stored import backend_state, code_parts, stamp_of
from store.manifest import IndexState
from store.records import Regions, StoredPhoto

FOREIGN = "The index was built from other records than these, as happens when they are restored from a backup."


@dataclass(frozen=True)
class Lag:
    """What the index lacks, and a server holds in memory until the next `update_index`.

    `patches` are new or must be projected again. `changes` counts the change log's new entries.
    A `foreign` index was built from other records, and cannot be searched.
    """

    patches: int = 0
    changes: int = 0
    foreign: bool = False


def index_lag(collection: Collection) -> Lag:
    """Attached embeddings count only if the index has codes, since no other probe reads them."""
    publication, now = collection.manifest.publication, collection.revision()
    if publication is None:
        return Lag(now.next_id, now.changes)
    state = publication.index
    if is_foreign(collection, state):
        return Lag(now.next_id, now.changes, foreign=True)
    since = stamp_of(collection, state).changes
    names = tuple(collection.manifest.embeddings) if code_parts(state) else ()
    stale = stale_ranges(collection.changes(since, now.changes), names, state.stop) if names else []
    return Lag(now.next_id - state.stop + sum(map(len, stale)), now.changes - since)


def is_foreign(collection: Collection, state: IndexState) -> bool:
    """Contacts no server."""
    stamp = stamp_of(collection, state)
    lineage = collection.lineage(Revision(state.stop, stamp.changes))
    if lineage is None or stamp.lineage not in (None, lineage):
        return True
    if state.backend in BACKENDS:  # Format 1 has no lineage, so a sample of the rows is compared too.
        with suppress(DamagedError):  # Whoever opens the index reports that.
            return load_backend(state.backend).sample_differs(collection, backend_state(state))
    return False


def stale_ranges(changes: Iterable[Change], embeddings: Sequence[str], stop: int) -> list[range]:
    """The patch ids, ascending, of each photo below `stop` that has gained one of those embeddings."""
    stale = {change.ids for change in changes if change.kind == "attached" and change.name in embeddings}
    return sorted((ids for ids in stale if ids and ids.start < stop), key=lambda ids: ids.start)


def read_photos(collection: Collection, ranges: Sequence[range]) -> Iterator[tuple[StoredPhoto, Regions]]:
    """The photos with those patch ids, less any that have been removed."""
    for photo in filter(None, (collection.photo(ids.start) for ids in ranges)):
        try:
            regions = collection.regions(photo)
        except NotFoundError:
            continue
        yield photo, regions


def first_removal(changes: Sequence[Change], stop: int) -> int:
    """The position of the first change that removed a patch below `stop`, or else the number of changes."""
    return next((at for at, change in enumerate(changes) if change.removed and change.ids.start < stop), len(changes))
