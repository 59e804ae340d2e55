"""A logistic regression that corrects a query's own logit. docs/probe.md gives the reasons for its form."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from store.records import Floats

# The standard deviations of the prior, in logits, at full freedom. Chosen on COCO's training photos and on the
# unscored halves of the sets in benchmarks/teaching.
_LOOKS, _SLOPE, _FACTS, _BIAS = 5.0, 0.3, 1.0, 2.0
_FULL_MARKS, _GROWTH, _LEAST_FREEDOM = 50, 0.8, 0.25
_MISMARKED = 0.15  # The chance that a first wrong mark is only about its own box, as when that is loose.
_MOST_STEPS = 100


class Examples(NamedTuple):
    """A row for each region. `looks` are its vectors, and `facts` a few numbers, the query's logit first."""

    looks: Floats
    facts: Floats
    right: Floats
    weights: Floats

    @classmethod
    def join(cls, parts: Sequence["Examples"]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def only(self, rows: np.ndarray) -> "Examples":
        return Examples(*(column[rows] for column in self))


@dataclass(frozen=True, eq=False)
class Correction:
    """A region's logit is its products with `looks` and `facts`, plus `bias`."""

    looks: Floats
    facts: Floats
    bias: float

    def __call__(self, looks: Floats, facts: Floats) -> Floats:
        logits: Floats = looks @ self.looks + facts @ self.facts + np.float32(self.bias)
        return logits


def freedom_of(marks: int) -> float:
    """How far the marks may move the query, up to 1. Whoever goes on marking has found the query wanting."""
    return float(np.clip((marks / _FULL_MARKS) ** _GROWTH, _LEAST_FREEDOM, 1))


def fit(examples: Examples, freedom: float, offset: float = 0) -> Correction:
    """The likeliest correction. Without examples, it only adds `offset` to the query's logit."""
    from scipy.optimize import minimize  # It takes long to import, and a plain search does not need it.
    from scipy.special import expit

    looks, facts, right, weights = examples
    spreads = freedom * np.array([_LOOKS, _SLOPE, *[_FACTS] * (facts.shape[1] - 1), _BIAS], np.float32)
    spreads = np.concatenate([np.full(looks.shape[1], spreads[0]), spreads[1:]])
    inputs, start = np.column_stack([looks, facts, np.ones_like(right)]) * spreads, facts[:, 0] + np.float64(offset)
    mismarked = np.log(_MISMARKED * (1 - freedom) + 1e-9)

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        logits = start + inputs @ scaled.astype(np.float32)
        of_right = np.where(right, logits, np.logaddexp(0, logits + mismarked))
        slopes = expit(logits) - np.where(right, 1, expit(logits + mismarked))
        total = weights @ (np.logaddexp(0, logits) - of_right) + scaled @ scaled / 2
        return total, (weights * slopes).astype(np.float32) @ inputs + scaled

    settings = {"maxiter": _MOST_STEPS, "ftol": 1e-6}
    found = minimize(loss, np.zeros(len(spreads)), jac=True, method="L-BFGS-B", options=settings).x * spreads
    of_looks, of_facts, bias = np.split(found.astype(np.float32), [looks.shape[1], -1])
    of_facts[0] += 1
    return Correction(of_looks, of_facts, float(bias[0]) + offset)
