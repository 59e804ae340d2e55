"""A logistic regression that corrects a query's own logit. docs/probe.md gives the reasons for its form."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from probe.retrieval.calibration import Calibration
from store.records import Floats

# Chosen on COCO's training photos, and on the halves of the sets in benchmarks/teaching that are not scored.
_SLOPE_SPREAD, _BIAS_SPREAD = 0.3, 2.0  # Standard deviations of the prior, at full freedom.
_FULL_MARKS, _GROWTH, _LEAST_FREEDOM = 50, 0.8, 0.15
_MISMARKED = 0.15  # The chance that a first wrong mark is only about its own box, as when that is loose.
_FAMILIAR, _FADING, _ODD_EXAMPLES = 0.8, 0.4, 0.02  # Two shares of the usual likeness, and a share of the examples.
_OVERSURE, _MANY_EXAMPLES = 0.2, 500  # The share by which a free fit's logits are too large, up to this many examples.
_MOST_STEPS = 60
_AS_IT_IS = Calibration(1, 0)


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
    """A region's logit is its product with `looks`, plus `slope` times the query's own logit, plus `bias`.

    That says nothing of regions that are unlike all the right examples. So what a region gains is multiplied by its
    product with `familiar`, less `least`, within 0 and 1.
    """

    looks: Floats
    slope: float
    bias: float
    familiar: Floats
    least: float = -1

    def __call__(self, looks: Floats, logits: Floats) -> Floats:
        return self.of_products(looks @ self.looks, looks @ self.familiar, logits)

    def of_products(self, looks: Floats, familiar: Floats, logits: Floats) -> Floats:
        corrected = looks + np.float32(self.slope) * logits + np.float32(self.bias)
        unfamiliar = (np.float32(1 + self.least) - familiar).clip(0, 1)
        faded: Floats = corrected - unfamiliar * np.maximum(corrected - logits, 0)
        return faded

    def near(self, right: Floats) -> "Correction":
        """With gains only for regions that are about as like the mean of these looks as each is like the others."""
        if not len(right):
            return self
        mean = right.mean(axis=0)
        own = right @ mean
        usual = float(np.median(own - np.vecdot(right, right) / len(right) if len(right) > 1 else own / 2))
        if usual <= 0:
            return self
        full, width = min(_FAMILIAR * usual, float(np.quantile(own, _ODD_EXAMPLES))), _FADING * usual
        return replace(self, familiar=mean / np.float32(width), least=full / width - 1)


def freedom_of(marks: int) -> float:
    """How far the marks may move the query, up to 1. Whoever goes on marking has found the query wanting."""
    return float(np.clip((marks / _FULL_MARKS) ** _GROWTH, _LEAST_FREEDOM, 1))


@dataclass(frozen=True, eq=False)
class Prior:
    """What is expected of a correction before any mark.

    Its `looks` are `spread` times a standard normal vector, and add nothing at `centre`. `start` is its expected slope
    and bias. `freedom` narrows all of it.
    """

    spread: Floats
    freedom: float
    centre: Floats | float = 0
    start: Calibration = _AS_IT_IS


def fit(examples: Examples, prior: Prior, steps: int = _MOST_STEPS) -> Correction:
    """The likeliest correction."""
    from scipy.optimize import minimize  # It takes long to import, and a plain search does not need it.
    from scipy.special import expit

    (looks, logits, right, weights), freedom = examples, prior.freedom
    spreads = np.array([_SLOPE_SPREAD, _BIAS_SPREAD], np.float32)
    columns = (looks - np.float32(prior.centre)) @ prior.spread, spreads * np.column_stack([logits, 0 * right + 1])
    inputs, start = np.float32(freedom) * np.column_stack(columns), prior.start.logits(logits).astype(np.float64)
    mismarked = np.log(_MISMARKED * (1 - freedom) + 1e-9)

    def loss(drawn: np.ndarray) -> tuple[float, np.ndarray]:
        corrected = start + inputs @ drawn.astype(np.float32)
        of_verdict = np.where(right, corrected, np.logaddexp(0, corrected + mismarked))
        slopes = expit(corrected) - np.where(right, 1, expit(corrected + mismarked))
        total = weights @ (np.logaddexp(0, corrected) - of_verdict) + drawn @ drawn / 2
        return total, (weights * slopes).astype(np.float32) @ inputs + drawn

    settings = {"maxiter": steps, "ftol": 1e-5}
    found = freedom * minimize(loss, np.zeros(inputs.shape[1]), jac=True, method="L-BFGS-B", options=settings).x
    trust = 1 - _OVERSURE * freedom**2 * min(_MANY_EXAMPLES / max(len(right), 1), 1)
    slope, bias = (trust * (prior.start + spreads * found[-2:])).tolist()
    of_looks = prior.spread @ (trust * found[:-2]).astype(np.float32)
    return Correction(of_looks, slope, bias - float((of_looks * prior.centre).sum()), np.zeros_like(of_looks))
