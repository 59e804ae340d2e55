"""Reading the codes of many photos at once."""

import threading
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from store.index.base import Filter, Hits
from store.index.faiss.vectors import Halves, InnerProducts, best_positions
from store.index.rows import LiveRows, Mask
from store.records import Floats, Ids

Bytes = NDArray[np.uint8]
_SAMPLE = 96
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def lots(photo_ids: Ids) -> NDArray[np.float64]:
    """A hash of each id, from 0 to 1."""
    hashes = photo_ids.astype(np.uint64) * _GOLDEN
    return (hashes ^ (hashes >> np.uint64(32))) * _GOLDEN / 2.0**64


def sampled(photo_ids: Ids) -> Ids:
    """Those with the lowest lots, in order of id, so that adding or removing a photo changes at most one of them."""
    return np.sort(photo_ids[np.argsort(lots(photo_ids))[:_SAMPLE]])


def consecutive(starts: Ids, counts: Ids) -> Ids:
    """For each start, that many numbers from it on, all in one array."""
    return np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())


def runs(counts: Ids, most: int) -> Iterator[slice]:
    """Splits the counts into runs whose sum is at most that, or else that are one long."""
    ends, first = np.cumsum(counts), 0
    while first < len(counts):
        before = ends[first - 1] if first else 0
        stop = max(int(np.searchsorted(ends, before + most, side="right")), first + 1)
        yield slice(first, stop)
        first = stop


@dataclass(frozen=True, eq=False)
class PhotoBlock:
    """The codes of some whole photos, in order of id. The codes may be read-only views of a file."""

    photos: Ids  # (photos,)
    counts: Ids  # (photos,): how many regions each has.
    vectors: Floats  # (photos, photo_width)
    codes: Sequence[Bytes]  # For each photo, (its count, row_bytes). They are copied only as they are needed.

    def __len__(self) -> int:
        return len(self.photos)

    @cached_property
    def starts(self) -> Ids:
        """Each photo's first row in `regions`."""
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def ids(self) -> Ids:
        """The patch id of each row in `regions`."""
        return consecutive(self.photos, self.counts)

    @cached_property
    def regions(self) -> Bytes:
        """All the codes in one array."""
        return np.concatenate(self.codes) if len(self) else np.empty((0, 0), np.uint8)

    def __getitem__(self, photos: slice | Ids) -> "PhotoBlock":
        """Those at the given places."""
        codes = self.codes[photos] if isinstance(photos, slice) else [self.codes[at] for at in photos.tolist()]
        return PhotoBlock(self.photos[photos], self.counts[photos], self.vectors[photos], codes)

    @classmethod
    def join(cls, blocks: Sequence["PhotoBlock"]) -> "PhotoBlock":
        """Without any block there are no widths to go by, and they are 0."""
        blocks = [block for block in blocks if len(block)] or blocks[:1]
        if not blocks:
            return cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty((0, 0), "f4"), [])
        if len(blocks) == 1:
            return blocks[0]
        photos, counts, vectors = map(
            np.concatenate, zip(*((b.photos, b.counts, b.vectors) for b in blocks), strict=True)
        )
        return cls(photos, counts, vectors, [codes for block in blocks for codes in block.codes])[np.argsort(photos)]


class CodeTable:
    """The codes of some photos: `vectors` has a row for each photo, and `regions` one for each of `rows`."""

    def __init__(self, rows: LiveRows, vectors: Halves, regions: Bytes) -> None:
        self._rows, self.vectors, self.regions = rows, vectors, regions
        self._starts = np.flatnonzero(rows.rows.first_rows())
        self._counts = np.diff(self._starts, append=len(regions))
        self._photos = rows.rows.table["photo"][self._starts]
        self._last = threading.local()

    def without(self, removed: Sequence[range]) -> "CodeTable":
        other = copy(self)
        other._rows = self._rows.without(removed)
        return other

    def photos(self, where: Filter) -> Ids:
        photos: Ids = self._photos[self._allowed_photos(where)]
        return photos

    def gather(self, photo_ids: Ids) -> PhotoBlock:
        """The ids ascend."""
        return self._block(self._locate(photo_ids)[1])

    def blocks(self, where: Filter, rows: int) -> Iterator[PhotoBlock]:
        chosen = self._allowed_photos(where)
        return (self._block(chosen[run]) for run in runs(self._counts[chosen], rows))

    def mark_allowed(self, block: PhotoBlock, where: Filter, mask: Mask) -> None:
        """Fill in `mask` for those of the block's photos that are in this table."""
        here, chosen = self._locate(block.photos)
        if where.labels or where.min_confidence is not None:
            rows = consecutive(self._starts[chosen], self._counts[chosen])
            mask[here.repeat(block.counts)] = self._rows.allowed(where)[0][rows]
        else:
            here[here] = self._rows.allowed(where)[0][self._starts[chosen]]
            mask |= here.repeat(block.counts)

    def search(self, queries: Floats, k: int, where: Filter) -> list[Hits]:
        chosen, results = self._allowed_photos(where), []
        for query in queries:
            scores = self._scores(query)[chosen]
            best = best_positions(scores, k)
            results.append(Hits(self._photos[chosen[best]], scores[best], self._photos[chosen[best]]))
        return results

    def _scores(self, query: Floats) -> Floats:
        """One for each photo. Each thread keeps its last result, since a search repeats its caption's query."""
        if getattr(self._last, "query", None) != query.tobytes():
            self._last.scores, self._last.query = self._products.scores(query[None])[0], query.tobytes()
        scores: Floats = self._last.scores
        return scores

    @cached_property
    def _products(self) -> InnerProducts:
        return InnerProducts(self.vectors)

    def _locate(self, photo_ids: Ids) -> tuple[Mask, Ids]:
        """Which of those photos are live here, and the positions of those that are."""
        positions = np.searchsorted(self._photos, photo_ids).clip(max=len(self._photos) - 1)
        here = (self._photos[positions] == photo_ids) & self._rows.alive[self._starts[positions]]
        return here, positions[here]

    def _allowed_photos(self, where: Filter) -> Ids:
        """The positions of the photos with at least one allowed region."""
        allowed, _ = self._rows.allowed(where)
        if where.labels or where.min_confidence is not None:
            return np.flatnonzero(np.logical_or.reduceat(allowed, self._starts))
        return np.flatnonzero(allowed[self._starts])

    def _block(self, chosen: Ids) -> PhotoBlock:
        starts, counts = self._starts[chosen], self._counts[chosen]
        codes = list(map(self.regions.__getitem__, map(slice, starts.tolist(), (starts + counts).tolist())))
        return PhotoBlock(self._photos[chosen], counts, self.vectors[chosen].astype(np.float32), codes)
