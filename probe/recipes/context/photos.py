"""The codes of some whole photos, opened for scoring."""

import numpy as np

from probe.recipes.context.codes import SCALAR_COUNTS, Meanings, Scalars
from store.index import PhotoBlock
from store.records import Floats, Ids

_SCALAR_BYTES = 4 * sum(SCALAR_COUNTS)
_ROWS_PER_PRODUCT = 512  # Their floats stay in the processor's cache.


class Photos:
    """Arrays over regions have the regions on their last axis. `owner` is each region's place among the photos."""

    def __init__(self, block: PhotoBlock) -> None:
        self.block, self.owner = block, np.repeat(np.arange(len(block)), block.counts)
        self.vectors = block.regions[:, :-_SCALAR_BYTES].view(np.int8)
        numbers = np.ascontiguousarray(block.regions[:, -_SCALAR_BYTES:].view("<f4").T)
        self.scalars = Scalars(*np.split(numbers, np.cumsum(SCALAR_COUNTS)[:-1]))
        x1, y1, x2, y2 = self.scalars.boxes
        self._areas = np.maximum((x2 - x1) * (y2 - y1), 1e-6)

    def products(self, detector: Floats, region: Floats) -> tuple[Floats, Floats]:
        """Of some queries of each side with the 8-bit vectors, still to be multiplied by the steps."""
        split, count = detector.shape[1], len(self.owner)
        found = np.empty((count, len(detector)), np.float32), np.empty((count, len(region)), np.float32)
        queries = np.ascontiguousarray(detector.T, np.float32), np.ascontiguousarray(region.T, np.float32)
        for start in range(0, count, _ROWS_PER_PRODUCT):
            rows = slice(start, start + _ROWS_PER_PRODUCT)
            vectors = self.vectors[rows].astype(np.float32)
            np.matmul(vectors[:, :split], queries[0], out=found[0][rows])
            np.matmul(vectors[:, split:], queries[1], out=found[1][rows])
        return np.ascontiguousarray(found[0].T), np.ascontiguousarray(found[1].T)

    def fits(self, meanings: Meanings) -> tuple[Floats, Floats]:
        """Each meaning's detector logit, and its scaled cosine in the embedder."""
        detector, region = self.products(meanings.detector, meanings.region)
        steps = self.scalars.steps
        return detector * steps[0] + self.scalars.shift + meanings.offset[:, None], region * steps[1]

    def photo_fits(self, vectors: Floats) -> Floats:
        """(vectors, photos)."""
        fits: Floats = vectors @ self.block.vectors.T
        return fits

    def highest(self, values: Floats) -> Floats:
        """Each photo's highest value."""
        return np.maximum.reduceat(values, self.block.starts, axis=-1)

    def best_rows(self, values: Floats) -> Ids:
        """For each region, the first row of its photo that has the photo's highest value."""
        rows = np.flatnonzero(values >= self.highest(values)[self.owner])
        best: Ids = rows[np.searchsorted(rows, self.block.starts)][self.owner]
        return best

    def overlap(self, rows: Ids) -> tuple[Floats, Floats]:
        """The share of each region's box that the box in `rows` covers, and the share of that box that it covers."""
        own, other = self.scalars.boxes, self.scalars.boxes.take(rows, axis=1)
        sides = np.minimum(own[2:], other[2:]) - np.maximum(own[:2], other[:2])
        shared = np.maximum(sides[0], 0) * np.maximum(sides[1], 0)
        return shared / self._areas, shared / self._areas[rows]
