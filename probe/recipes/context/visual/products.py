"""Products of queries with the regions' 8-bit vectors, in integers. NumPy would first turn every byte into a float."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from store.records import Floats

GRAPH = Path(__file__).with_suffix(".onnx")
ZERO = 128  # Is added to each signed byte, since x86 processors multiply quickly only where one side has no sign.
_LARGEST_DIGIT = 63  # Processors without VNNI overflow on larger ones.


@dataclass(frozen=True, eq=False)
class Factors:
    """Some queries for the detector's side of the codes, and some for the embedder's. Either may have no rows."""

    detector: Floats
    region: Floats

    @cached_property
    def multiplier(self) -> "Multiplier":
        return Multiplier([self])


class Multiplier:
    """Several `Factors` at once. Reading the codes from memory takes longer than multiplying them."""

    def __init__(self, factors: Sequence[Factors]) -> None:
        self._factors = list(dict.fromkeys(factors))
        detector = np.concatenate([each.detector for each in self._factors])
        self._sides = _Digits(detector), _Digits(np.concatenate([each.region for each in self._factors]))
        self._split, self.rows = detector.shape[1], sum(side.count for side in self._sides)

    def multiply(self, vectors: np.ndarray, out: Floats) -> None:
        """`vectors` has the signed bytes of both sides for each region, and `out` is (`rows`, regions)."""
        (detector, region), codes = self._sides, vectors.view(np.uint8)
        detector.multiply(codes[:, : self._split], out[: detector.count])
        region.multiply(codes[:, self._split :], out[detector.count :])

    def by_factors(self, products: Floats) -> dict[Factors, tuple[Floats, Floats]]:
        found, first, second = {}, 0, self._sides[0].count
        for each in self._factors:
            found[each] = products[first:][: len(each.detector)], products[second:][: len(each.region)]
            first, second = first + len(each.detector), second + len(each.region)
        return found


class _Digits:
    """Queries that are written with two digits each, which leaves an error of one part in 16,000."""

    def __init__(self, queries: Floats) -> None:
        step = np.abs(queries).max(axis=1, keepdims=True, initial=1e-20) / _LARGEST_DIGIT
        scaled = queries / step
        high = scaled.round()
        digits = np.concatenate([high, ((scaled - high) * (2 * _LARGEST_DIGIT)).round()])
        steps = np.concatenate([step, step / (2 * _LARGEST_DIGIT)], axis=None, dtype=np.float32)
        self.count, self._inputs = len(queries), {"digits": digits.astype(np.int8).T.copy(), "steps": steps}

    def multiply(self, codes: np.ndarray, out: Floats) -> None:
        if self.count and codes.size:
            (products,) = _session().run(["products"], {"codes": codes ^ np.uint8(ZERO), **self._inputs})
            np.add(products[: self.count], products[self.count :], out=out)
        else:
            out[:] = 0


@cache
def _session() -> Any:
    from probe.encoders.onnx.sessions import start_session

    return start_session(GRAPH, threads=1)  # Each run is too short to gain from more.
