"""Choosing the basis in which queries and regions are indexed."""

import numpy as np

from store.records import Floats

_SIMD_WIDTH = 16  # FAISS has fast kernels only for widths that are multiples of this.


def low_rank_projection(queries: Floats, regions: Floats, width: int | None = None) -> tuple[Floats, Floats]:
    """Maps for both sides, from samples of each, that keep dot products: exactly, or as well as `width` allows.

    Both are (input width, output width). The queries' map whitens them, so that the distance between two mapped
    regions measures how differently they score, which is what an approximate index has to preserve.
    """
    moments = _moments(queries)
    values, axes = np.linalg.eigh(moments)
    root = np.sqrt(values.clip(min=0) + 1e-3 * values.mean())  # Leaves room for queries unlike the sample.
    spread = (axes * root).T @ _moments(regions) @ (axes * root)
    kept = np.linalg.eigh(spread)[1][:, ::-1][:, :width]
    kept = np.pad(kept, ((0, 0), (0, -kept.shape[1] % _SIMD_WIDTH)))
    return ((axes / root) @ kept).astype(np.float32), ((axes * root) @ kept).astype(np.float32)


def ridge(inputs: Floats, targets: Floats, strength: float) -> Floats:
    """The linear map from inputs to targets. `strength` is relative to the inputs' mean square."""
    moments = _moments(inputs)
    moments[np.diag_indices_from(moments)] += strength * np.trace(moments) / len(moments) + 1e-12
    return np.linalg.solve(moments, inputs.T @ targets / len(inputs)).astype(np.float32)


def whitening(centred: Floats, width: int, power: float = 0.5) -> Floats:
    """The strongest directions, each divided by its variance to that power."""
    values, axes = np.linalg.eigh(_moments(centred))
    values, axes = values[::-1][:width].clip(min=0), axes[:, ::-1][:, :width]
    # The fewer the samples, the less their weak directions can be trusted.
    floor = values.mean() * max(1e-3, min(len(values) / len(centred), 1)) + 1e-12
    scaled: Floats = (axes / (values + floor) ** power).astype(np.float32)
    return scaled


def compact(tensor: Floats) -> Floats:
    """Rounded now to what float16 can hold, so that the saved probe is half the size and the very same."""
    fits = np.abs(tensor).max(initial=0) < np.finfo(np.float16).max
    return np.ascontiguousarray(tensor.astype(np.float16) if fits else tensor, dtype=np.float32)


def _moments(rows: Floats) -> np.ndarray:
    """Products in float32, sums in float64."""
    total = np.zeros((rows.shape[1],) * 2)
    for start in range(0, len(rows), 2048):
        chunk = rows[start : start + 2048]
        total += chunk.T @ chunk
    return total / len(rows)
