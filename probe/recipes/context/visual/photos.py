"""The codes of some whole photos, opened for scoring."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from probe.recipes.context.visual.codes import SCALAR_COUNTS, Priors, Prompts, Scalars
from probe.recipes.context.visual.products import Factors, Multiplier
from store.index import PhotoBlock
from store.index.codes.table import runs
from store.records import Floats, Ids

_SCALAR_BYTES = 4 * sum(SCALAR_COUNTS)
_SCALAR_ENDS = np.cumsum(SCALAR_COUNTS).tolist()
_ROWS_AT_ONCE = 1024  # Their codes stay in the processor's cache.


@dataclass(frozen=True, eq=False)
class Shortlist:
    """The regions that get a score: `rows` of the block, in order, of which each photo has `counts`."""

    rows: Ids | slice
    counts: Ids
    all_boxes: Floats

    def __len__(self) -> int:
        return len(self._areas)

    def of(self, values: Floats) -> Floats:
        """From a value for each of the block's regions."""
        return values[..., self.rows]

    def spread(self, values: Floats) -> Floats:
        """From a value for each photo."""
        return values.repeat(self.counts, axis=-1)

    def overlap(self, rows: Ids) -> tuple[Floats, Floats]:
        """`rows` has a region for each photo. The share of each box that it covers, and the share of it covered."""
        boxes, own = self.all_boxes.take(rows, axis=1), self._boxes
        x1, y1, x2, y2 = self.spread(boxes)
        shared = np.maximum(np.minimum(own[2], x2) - np.maximum(own[0], x1), 0)
        shared *= np.maximum(np.minimum(own[3], y2) - np.maximum(own[1], y1), 0)
        return shared / self._areas, shared / self.spread(_areas(boxes))

    @cached_property
    def _boxes(self) -> Floats:
        return self.of(self.all_boxes)

    @cached_property
    def _areas(self) -> Floats:
        return _areas(self._boxes)


def _areas(boxes: Floats) -> Floats:
    areas: Floats = np.maximum((boxes[2] - boxes[0]) * (boxes[3] - boxes[1]), 1e-6)
    return areas


class Photos:
    """Arrays over regions have the regions on their last axis.

    The products that are wanted `ahead` come from one pass over the codes. Any others cost a pass each.
    """

    def __init__(self, block: PhotoBlock, ahead: Multiplier | None = None) -> None:
        self.block = block
        self._numbers: Floats | None = None
        self._products: dict[Factors, tuple[Floats, Floats]] = self._read(ahead) if ahead else {}

    def only(self, photos: np.ndarray) -> "Photos":
        """Those that a mask chooses, with what has been read of them."""
        some, rows = Photos(self.block[np.flatnonzero(photos)]), np.flatnonzero(photos.repeat(self.block.counts))
        some._numbers = None if self._numbers is None else self._numbers.take(rows, axis=1)
        for factors, (detector, region) in self._products.items():
            some._products[factors] = detector.take(rows, axis=1), region.take(rows, axis=1)
        return some

    @cached_property
    def scalars(self) -> Scalars:
        if self._numbers is None:
            self._read(None)
        numbers = self._numbers
        assert numbers is not None
        return Scalars(*(numbers[end - n : end] for end, n in zip(_SCALAR_ENDS, SCALAR_COUNTS, strict=True)))

    @cached_property
    def priors(self) -> Priors:
        return Priors(*self.scalars.priors)

    def vectors(self, rows: Ids | slice = slice(None)) -> np.ndarray:
        """The signed bytes of both sides."""
        return self.block.regions[rows, :-_SCALAR_BYTES].view(np.int8)

    @cached_property
    def owner(self) -> Ids:
        """Each region's place among the photos."""
        return np.repeat(np.arange(len(self.block)), self.block.counts)

    @cached_property
    def unembedded(self) -> np.ndarray:
        """For each photo, whether it lacks embeddings."""
        return np.asarray(~self.block.vectors.any(axis=1))

    def shortlist(self, chosen: np.ndarray | None = None) -> Shortlist:
        """Of the regions that a mask chooses, or of all."""
        if chosen is None:
            return Shortlist(slice(None), self.block.counts, self.scalars.boxes)
        counts = np.add.reduceat(chosen, self.block.starts, dtype=np.int64)
        return Shortlist(np.flatnonzero(chosen), counts, self.scalars.boxes)

    def products(self, factors: Factors) -> tuple[Floats, Floats]:
        """Of each side's queries with the 8-bit vectors, still to be multiplied by the steps."""
        return self._products.get(factors) or self._read(factors.multiplier)[factors]

    def fits(self, prompts: Prompts) -> tuple[Floats, Floats]:
        """Each prompt's detector logit, and its scaled cosine in the embedder."""
        detector, region = self.products(prompts.factors)
        logits = detector * self.scalars.steps[0]
        logits += self.scalars.shift
        logits += prompts.offset[:, None]
        return logits, region * self.scalars.steps[1]

    def _read(self, multiplier: Multiplier | None) -> dict[Factors, tuple[Floats, Floats]]:
        """The first pass also keeps the scalars."""
        count, start = int(self.block.counts.sum()), 0
        products = np.empty((multiplier.rows if multiplier else 0, count), np.float32)
        numbers = np.empty((_SCALAR_ENDS[-1], count), np.float32) if self._numbers is None else None
        for run in runs(self.block.counts, _ROWS_AT_ONCE):
            codes = np.concatenate(self.block.codes[run])
            rows, start = slice(start, start + len(codes)), start + len(codes)
            if numbers is not None:
                numbers[:, rows] = codes[:, -_SCALAR_BYTES:].view("<f4").T
            if multiplier:
                multiplier.multiply(codes[:, :-_SCALAR_BYTES], products[:, rows])
        self._numbers = self._numbers if numbers is None else numbers
        return multiplier.by_factors(products) if multiplier else {}

    def photo_fits(self, vectors: Floats) -> Floats:
        """(vectors, photos)."""
        fits: Floats = vectors @ self.block.vectors.T
        return fits

    def highest(self, values: Floats) -> Floats:
        """Each photo's highest value."""
        return np.maximum.reduceat(values, self.block.starts, axis=-1)

    def behind(self, values: Floats) -> Floats:
        """How far each value is below its photo's highest."""
        return self.highest(values).repeat(self.block.counts, axis=-1) - values

    def best_rows(self, values: Floats, count: int) -> Ids:
        """For each row of values, each photo's best regions: (count, rows, photos). Of equals, the first is better.

        A photo with too few regions repeats its first.
        """
        left, found, counts = values.flatten(), [], np.tile(self.block.counts, len(values))
        starts = np.cumsum(counts) - counts
        for _ in range(count):
            places = np.flatnonzero(left >= np.maximum.reduceat(left, starts).repeat(counts))
            found.append(places[np.searchsorted(places, starts)])
            left[found[-1]] = -np.inf
        return np.reshape(found, (count, len(values), -1)) % values.shape[1]
