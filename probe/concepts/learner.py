"""A logistic regression that corrects a query's own logit. docs/probe.md gives the reasons for its form."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from store.records import Floats

# Chosen on COCO's training photos, and on the halves of the sets in benchmarks/teaching that are not scored.
_SLOPE_SPREAD, _BIAS_SPREAD = 0.3, 2.0  # Standard deviations of the prior, at full freedom.
_FULL_MARKS, _GROWTH, _LEAST_FREEDOM = 50, 0.8, 0.25
_MISMARKED = 0.15  # The chance that a first wrong mark is only about its own box, as when that is loose.
_MOST_STEPS = 100


class Examples(NamedTuple):
    """A row for each region: its vectors, the query's own logit for it, its verdict as 1 or 0, and its weight."""

    looks: Floats
    logits: Floats
    right: Floats
    weights: Floats

    @classmethod
    def join(cls, parts: Sequence["Examples"]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def only(self, rows: np.ndarray) -> "Examples":
        return Examples(*(column[rows] for column in self))


@dataclass(frozen=True, eq=False)
class Correction:
    """A region's logit is its product with `looks`, plus `slope` times the query's own logit, plus `bias`."""

    looks: Floats
    slope: float
    bias: float

    def __call__(self, looks: Floats, logits: Floats) -> Floats:
        return self.of_products(looks @ self.looks, logits)

    def of_products(self, products: Floats, logits: Floats) -> Floats:
        corrected: Floats = products + np.float32(self.slope) * logits + np.float32(self.bias)
        return corrected


def freedom_of(marks: int) -> float:
    """How far the marks may move the query, up to 1. Whoever goes on marking has found the query wanting."""
    return float(np.clip((marks / _FULL_MARKS) ** _GROWTH, _LEAST_FREEDOM, 1))


def fit(examples: Examples, prior: Floats, freedom: float, offset: float = 0) -> Correction:
    """The likeliest correction, if its `looks` are `prior` times a standard normal vector.

    Without examples, it only adds `offset` to the query's logit.
    """
    from scipy.optimize import minimize  # It takes long to import, and a plain search does not need it.
    from scipy.special import expit

    looks, logits, right, weights = examples
    spreads = np.array([_SLOPE_SPREAD, _BIAS_SPREAD], np.float32)
    inputs = np.float32(freedom) * np.column_stack([looks @ prior, spreads * np.column_stack([logits, 0 * right + 1])])
    start, mismarked = logits + np.float64(offset), np.log(_MISMARKED * (1 - freedom) + 1e-9)

    def loss(drawn: np.ndarray) -> tuple[float, np.ndarray]:
        corrected = start + inputs @ drawn.astype(np.float32)
        of_verdict = np.where(right, corrected, np.logaddexp(0, corrected + mismarked))
        slopes = expit(corrected) - np.where(right, 1, expit(corrected + mismarked))
        total = weights @ (np.logaddexp(0, corrected) - of_verdict) + drawn @ drawn / 2
        return total, (weights * slopes).astype(np.float32) @ inputs + drawn

    settings = {"maxiter": _MOST_STEPS, "ftol": 1e-6}
    found = freedom * minimize(loss, np.zeros(inputs.shape[1]), jac=True, method="L-BFGS-B", options=settings).x
    slope, bias = (spreads * found[-2:]).tolist()
    return Correction(prior @ found[:-2].astype(np.float32), 1 + slope, offset + bias)
