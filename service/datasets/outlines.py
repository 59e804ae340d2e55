"""The outlines of a find's matches, in three arrays."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from store.records import Floats, Ids


@dataclass(frozen=True, eq=False)
class Outlines:
    """Polygon n is of the patch `patches[n]`, and is `points[starts[n] : starts[n + 1]]`. The patches ascend."""

    patches: Ids
    starts: Ids
    points: Floats

    @classmethod
    def of(cls, polygons: Mapping[int, Sequence[Floats]]) -> Self:
        listed = [(patch, polygon) for patch in sorted(polygons) for polygon in polygons[patch]]
        return cls(
            np.array([patch for patch, _ in listed], np.int64),
            np.cumsum([0, *(len(polygon) for _, polygon in listed)]),
            np.concatenate([np.empty((0, 2)), *(polygon for _, polygon in listed)], dtype=np.float32),
        )

    @classmethod
    def read(cls, file: Path) -> Self:
        with np.load(file) as arrays:
            return cls(**arrays)

    def as_bytes(self) -> bytes:
        content = io.BytesIO()
        np.savez(content, patches=self.patches, starts=self.starts, points=self.points)
        return content.getvalue()

    def get(self, patch: int) -> list[list[float]] | None:
        polygons = range(*np.searchsorted(self.patches, [patch, patch + 1]))
        points = (self.points[self.starts[at] : self.starts[at + 1]] for at in polygons)
        return [each.astype(float).round(2).ravel().tolist() for each in points] or None
