"""The Milvus back end: one table for each probe, which updates change in place.

An update adds only ids that no reader looks at yet, and deletes or replaces only those that every reader
leaves out, so it may die at any point. A new probe gets a new table, and the manifest's rename is the switch.
"""

import logging
import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import TypeVar

from store.collection import Collection
from store.errors import NewerFormatError, UnavailableError, WordpatchError
from store.index.base import Segment
from store.index.building import Build, Projected
from store.index.faiss import tuning as faiss_tuning
from store.index.freshness import FOREIGN, read_photos
from store.index.milvus.segment import MilvusSegment, rows_expected
from store.index.milvus.server import Server, server_at
from store.index.milvus.table import NLIST, Table, entities_of, expression
from store.index.milvus.tuning import tune
from store.index.stored import backend_state, from_stored, to_stored
from store.manifest import IndexState
from store.mirror.state import home_of

FORMAT = 3  # Format 1 has two more fields. Such a table is searched as it is, and replaced at the next update.
URI_OPTION = "milvus_uri"
GRACE_SECONDS = 600.0  # How long a replaced table is kept, for mirrors that have yet to hear of the new one.
_ROWS_PER_REQUEST = 2000
_ROWS_PER_FLUSH = 2000  # Milvus scans fewer unflushed rows than this, and limits how often a table is flushed.
_STAGE = "Sending to Milvus"

Item = TypeVar("Item")
log = logging.getLogger("wordpatch")


@dataclass(frozen=True)
class TableInfo:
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
    def of(cls, state: IndexState) -> "TableInfo":
        if state.details.get("format", FORMAT) > FORMAT:
            raise NewerFormatError("A newer wordpatch made the index in Milvus. Upgrade wordpatch to use it.")
        return from_stored(cls, backend_state(state).details, "The index in Milvus")

    def open(self) -> Table:
        return Table(server_at(self.uri), self.table)


def build(build: Build) -> IndexState:
    uri, revision = build.collection.manifest.options.get(URI_OPTION, ""), build.revision
    details = (build.previous and _update(build, build.previous, uri)) or _create(build, uri)
    if details.rows > max(faiss_tuning.FLAT_ROWS, 2 * details.tuned_rows):
        nprobe, recall = tune(details.open(), build.projection.sample_queries, revision.next_id, build.progress)
        details = replace(details, nprobe=nprobe, recall=recall, tuned_rows=details.rows)
    return IndexState("milvus", build.projection.space, revision.next_id, revision.changes, details=to_stored(details))


def open_segments(collection: Collection, state: IndexState, device: str) -> list[Segment]:
    details = TableInfo.of(state)
    return [MilvusSegment(collection, state, details.open(), details.nprobe)]


def check_format(collection: Collection, state: IndexState) -> None:
    TableInfo.of(state)


def sample_differs(collection: Collection, state: IndexState) -> bool:
    """No rows are local. The table's are compared before it is searched or updated."""
    return False


def retire(collection: Collection, old: IndexState, new: IndexState | None) -> None:
    """Never fails: the switch has been made, and leaving Milvus must work while it is down."""
    try:
        uri, kept = TableInfo.of(old).uri, set()
        if new and new.backend == "milvus":
            now = TableInfo.of(new)
            kept = {now.table, now.replaced if time.time() - now.created < GRACE_SECONDS else None}
        _drop_own_tables(collection, server_at(uri), kept)
    except WordpatchError:
        log.warning("The old index could not be dropped from Milvus. Its name starts with %s.", _own_prefix(collection))


def verify(collection: Collection, state: IndexState) -> list[str]:
    table = TableInfo.of(state).open()
    if not table.call("has_collection"):
        return ["Milvus no longer has this collection's index."]
    table.call("load_collection")
    if table.sample_differs(collection, state.stop):
        return [FOREIGN]
    removed = collection.removals(state.removals, collection.revision().changes)
    held = table.count(expression(state.stop, without_photos=[ids.start for ids in removed]))
    expected = rows_expected(collection, state)
    return [] if held == expected else [f"Milvus holds {held} of this collection's patches, and not {expected}."]


def tables_of(collection: Collection, uri: str) -> list[str]:
    """Those made by this collection and by its copies."""
    return sorted(
        name for name in server_at(uri).call("list_collections") if name.startswith(_collection_prefix(collection))
    )


def _collection_prefix(collection: Collection) -> str:
    return f"wordpatch_{collection.manifest.id}_"


def _own_prefix(collection: Collection) -> str:
    """A copy has the original's id and manifest, but must never change or drop the original's tables."""
    return f"{_collection_prefix(collection)}{home_of(collection.directory)}_"


def _drop_own_tables(collection: Collection, server: Server, kept: set[str | None]) -> None:
    for name in server.call("list_collections"):
        if name.startswith(_own_prefix(collection)) and name not in kept:
            server.call("drop_collection", name)


def _create(build: Build, uri: str) -> TableInfo:
    collection = build.collection
    publication = collection.manifest.publication
    in_use = publication.index.details.get("table") if publication else None
    table = Table(server_at(uri), _own_prefix(collection) + secrets.token_hex(4))
    _drop_own_tables(collection, table.server, {in_use})  # Also what a killed writer left.
    table.create(build.projection.sample_queries.shape[1])
    try:
        _send(table, "insert", build.projected_from(0, _STAGE))
        table.make_searchable()
        held, wanted = table.count(), collection.counts().regions
        if held != wanted:
            raise UnavailableError(f"Milvus was sent {wanted} patches and holds {held}. Run the command again.")
    except BaseException:
        with suppress(UnavailableError):
            table.call("drop_collection")
        raise
    return TableInfo(uri, table.name, held, replaced=in_use, created=time.time())


def _update(build: Build, previous: IndexState, uri: str) -> TableInfo | None:
    """None if the table is elsewhere, of an older format, not ours, gone, or turns out to differ from the records."""
    collection, revision, details = build.collection, build.revision, TableInfo.of(previous)
    table = details.open()
    usable = (details.uri, details.format) == (uri, FORMAT) and table.name.startswith(_own_prefix(collection))
    if not (usable and table.call("has_collection")):
        return None
    table.call("load_collection")
    if table.sample_differs(collection, previous.stop):
        return None
    table.call("delete", filter=f"id >= {previous.stop}")  # Left by a writer that was killed.
    for photos in _batches(ids.start for ids in collection.removals(previous.removals, revision.changes)):
        table.call("delete", filter=f"photo in {photos}")
    stale = build.projected(read_photos(collection, build.stale))
    _send(table, "upsert", chain(stale, build.projected_from(previous.stop, _STAGE)))
    # Dividing the ids makes many small updates add up to a flush, as one large update does.
    if build.stale or revision.next_id // _ROWS_PER_FLUSH > previous.stop // _ROWS_PER_FLUSH:
        table.flush_and_wait()
    held = table.count()
    return replace(details, rows=held) if held == collection.counts().regions else None


def _send(table: Table, method: str, photos: Iterable[Projected]) -> None:
    for entities in _batches(entity for photo in photos for entity in entities_of(*photo)):
        table.call(method, entities)


def _batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, _ROWS_PER_REQUEST)):
        yield batch
