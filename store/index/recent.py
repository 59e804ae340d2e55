"""Photos that the published index does not hold yet, projected in memory."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from store.collection import Collection
from store.index.codes.table import CodeTable
from store.index.faiss.segment import LocalSegment
from store.index.faiss.vectors import Halves, VectorsInMemory
from store.index.projection import CodingProjection, Projection
from store.index.rows import LiveRows, PatchRows, PatchRowsBuilder
from store.records import Regions, StoredPhoto


@dataclass(frozen=True, eq=False)
class RecentBatch:
    rows: LiveRows
    vectors: Halves  # (rows, width)
    codes: CodeTable | None

    @property
    def segment(self) -> LocalSegment:
        return LocalSegment(self.rows, VectorsInMemory(self.vectors))

    def without(self, removed: Sequence[range]) -> "RecentBatch":
        return RecentBatch(self.rows.without(removed), self.vectors, self.codes and self.codes.without(removed))


def project_batch(
    collection: Collection, projection: Projection, photos: Iterable[tuple[StoredPhoto, Regions]]
) -> RecentBatch | None:
    """The photos ascend by id. None if they have no regions."""
    builder, vectors, codes = PatchRowsBuilder(), [], []
    coding = projection if isinstance(projection, CodingProjection) else None
    for photo, regions in photos:
        if not len(regions):
            continue
        if coding:
            projected, photo_codes = coding.project_with_codes(regions)
            codes.append(photo_codes)
        else:
            projected = projection.project(regions)
        vectors.append(projected.astype(np.float16))
        builder.add(photo, regions)
    if not vectors:
        return None
    rows, table = LiveRows(collection, builder.rows()), None
    if codes:
        photo_vectors = np.array([each.photo for each in codes], np.float16)
        table = CodeTable(rows, photo_vectors, np.concatenate([each.regions for each in codes]))
    return RecentBatch(rows, np.concatenate(vectors), table)


def appended(collection: Collection, batches: Sequence[RecentBatch], new: RecentBatch) -> list[RecentBatch]:
    """Each batch stays at least twice as large as the next, so there are few, and a row is seldom copied."""
    kept, merging = list(batches), [new]
    while kept and len(kept[-1].vectors) < 2 * sum(len(batch.vectors) for batch in merging):
        merging.append(kept.pop())
    return [*kept, _merged(collection, merging) if len(merging) > 1 else new]


def _merged(collection: Collection, batches: Sequence[RecentBatch]) -> RecentBatch:
    """The live rows of all, in order of id."""
    every = PatchRows.concatenate([batch.rows.rows for batch in batches])
    live = np.flatnonzero(np.concatenate([batch.rows.alive for batch in batches]))
    live = live[np.argsort(every.table["id"][live])]
    rows, table = LiveRows(collection, PatchRows(every.table[live], every.labels)), None
    if tables := [batch.codes for batch in batches if batch.codes]:
        first = every.first_rows()
        live_photos = (np.cumsum(first) - 1)[live[first[live]]]
        photo_vectors = np.concatenate([each.vectors for each in tables])[live_photos]
        table = CodeTable(rows, photo_vectors, np.concatenate([each.regions for each in tables])[live])
    return RecentBatch(rows, np.concatenate([batch.vectors for batch in batches])[live], table)
