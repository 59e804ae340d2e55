"""The Milvus back end: one table for each probe, which updates change in place.

An update adds only ids that no reader looks at yet, and deletes or replaces only those that every reader has
forgotten, so it may die at any point. A new probe gets a new table, and the manifest's rename is the switch.
"""

import logging
import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import TypeVar

from store.changes import Revision
from store.collection import Collection
from store.errors import NewerFormatError, UnavailableError, WordpatchError
from store.index.base import Projection, Segment
from store.index.faiss.tuning import FLAT_ROWS
from store.index.freshness import FOREIGN, read_photos, stale_since
from store.index.milvus.segment import MilvusSegment, rows_expected
from store.index.milvus.server import Server, server_at
from store.index.milvus.table import NLIST, Table, entities_of, expression
from store.index.milvus.tuning import tune
from store.index.projecting import projected, scan_with_progress
from store.index.stored import from_stored, to_stored
from store.manifest import IndexState
from store.mirror.state import home_of
from store.progress import Progress
from store.records import Regions, StoredPhoto

FORMAT = 1
UPDATES_PHOTOS = True
URI_OPTION = "milvus_uri"
GRACE_SECONDS = 600.0  # How long a replaced table is kept, for mirrors that have yet to hear of the new one.
_ROWS_PER_REQUEST = 2000
_ROWS_PER_FLUSH = 2000  # Milvus scans fewer unflushed rows than this, and limits how often a table is flushed.
_STAGE = "Sending to Milvus"

Item = TypeVar("Item")
log = logging.getLogger("wordpatch")


@dataclass(frozen=True)
class Details:
    """`recall` is at 10, on the probe's sample queries, when the table held `tuned_rows`."""

    uri: str
    table: str
    rows: int
    nprobe: int = NLIST
    recall: float = 1.0
    tuned_rows: int = 0
    replaced: str | None = None
    created: float = 0.0
    format: int = FORMAT

    @classmethod
    def of(cls, state: IndexState) -> "Details":
        if state.details.get("format", FORMAT) > FORMAT:
            raise NewerFormatError("A newer wordpatch made the index in Milvus. Upgrade wordpatch to use it.")
        return from_stored(cls, state.details, "The index in Milvus")

    def open(self) -> Table:
        return Table(server_at(self.uri), self.table)


def build(
    collection: Collection,
    projection: Projection,
    revision: Revision,
    previous: IndexState | None,
    device: str,
    progress: Progress,
) -> IndexState:
    uri = collection.manifest.options.get(URI_OPTION, "")
    details = _update(collection, projection, revision, previous, uri, progress) if previous else None
    details = details or _create(collection, projection, revision, uri, progress)
    if details.rows > max(FLAT_ROWS["cpu"], 2 * details.tuned_rows):
        nprobe, recall = tune(details.open(), projection.sample_queries, revision.next_id, progress)
        details = replace(details, nprobe=nprobe, recall=recall, tuned_rows=details.rows)
    return IndexState("milvus", projection.space, revision.next_id, revision.removals, details=to_stored(details))


def open_segments(collection: Collection, state: IndexState, device: str) -> list[Segment]:
    details = Details.of(state)
    return [MilvusSegment(collection, state, details.open(), details.nprobe)]


def check_format(collection: Collection, state: IndexState) -> None:
    Details.of(state)


def retire(collection: Collection, old: IndexState, new: IndexState | None) -> None:
    """Never fails: the switch has been made, and leaving Milvus must work while it is down."""
    try:
        uri, kept = Details.of(old).uri, set()
        if new and new.backend == "milvus":
            now = Details.of(new)
            kept = {now.table, now.replaced if time.time() - now.created < GRACE_SECONDS else None}
        _drop_ours(collection, server_at(uri), kept)
    except WordpatchError:
        log.warning("The old index could not be dropped from Milvus. Its name starts with %s.", _ours(collection))


def verify(collection: Collection, state: IndexState) -> list[str]:
    table = Details.of(state).open()
    if not table.call("has_collection"):
        return ["Milvus no longer has this collection's index."]
    table.call("load_collection")
    if table.sample_differs(collection, state.stop):
        return [FOREIGN]
    removed = collection.removals(state.removals, collection.revision().removals)
    held = table.count(expression(state.stop, without_photos=[ids.start for ids in removed if ids]))
    expected = rows_expected(collection, state)
    return [] if held == expected else [f"Milvus holds {held} of this collection's patches, and not {expected}."]


def tables_of(collection: Collection, uri: str) -> list[str]:
    """Those made by this collection and by its copies."""
    return sorted(name for name in server_at(uri).call("list_collections") if name.startswith(_family(collection)))


def _family(collection: Collection) -> str:
    return f"wordpatch_{collection.manifest.id}_"


def _ours(collection: Collection) -> str:
    """A copy has the original's id and manifest, but must never change or drop the original's tables."""
    return f"{_family(collection)}{home_of(collection.directory)}_"


def _drop_ours(collection: Collection, server: Server, kept: set[str | None]) -> None:
    for name in server.call("list_collections"):
        if name.startswith(_ours(collection)) and name not in kept:
            server.call("drop_collection", name)


def _create(
    collection: Collection, projection: Projection, revision: Revision, uri: str, progress: Progress
) -> Details:
    publication = collection.manifest.publication
    in_use = publication.index.details.get("table") if publication else None
    table = Table(server_at(uri), _ours(collection) + secrets.token_hex(4))
    _drop_ours(collection, table.server, {in_use})  # Also what a killed writer left.
    table.create(projection.sample_queries.shape[1])
    try:
        _send(table, "insert", projection, scan_with_progress(collection, 0, revision.next_id, _STAGE, progress))
        table.make_searchable()
        held, wanted = table.count(), collection.counts().regions
        if held != wanted:
            raise UnavailableError(f"Milvus was sent {wanted} patches and holds {held}. Run the command again.")
    except BaseException:
        with suppress(UnavailableError):
            table.call("drop_collection")
        raise
    return Details(uri, table.name, held, replaced=in_use, created=time.time())


def _update(
    collection: Collection,
    projection: Projection,
    revision: Revision,
    previous: IndexState,
    uri: str,
    progress: Progress,
) -> Details | None:
    """None if the table is elsewhere, not ours, gone, or turns out to differ from the records."""
    details = Details.of(previous)
    table = details.open()
    if details.uri != uri or not table.name.startswith(_ours(collection)) or not table.call("has_collection"):
        return None
    table.call("load_collection")
    if table.sample_differs(collection, previous.stop):
        return None
    table.call("delete", filter=f"id >= {previous.stop}")  # Left by a writer that was killed.
    for photos in _batches(ids.start for ids in collection.removals(previous.removals, revision.removals) if ids):
        table.call("delete", filter=f"photo in {photos}")
    stale = stale_since(collection, projection, previous, revision)
    added = scan_with_progress(collection, previous.stop, revision.next_id, _STAGE, progress)
    _send(table, "upsert", projection, chain(read_photos(collection, stale), added))
    # Dividing the ids makes many small updates add up to a flush, as one large update does.
    if stale or revision.next_id // _ROWS_PER_FLUSH > previous.stop // _ROWS_PER_FLUSH:
        table.flush_and_wait()
    held = table.count()
    return replace(details, rows=held) if held == collection.counts().regions else None


def _send(table: Table, method: str, projection: Projection, photos: Iterable[tuple[StoredPhoto, Regions]]) -> None:
    for entities in _batches(entity for photo in projected(projection, photos) for entity in entities_of(*photo)):
        table.call(method, entities)


def _batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, _ROWS_PER_REQUEST)):
        yield batch
