"""A logistic regression that corrects a query's own logit."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from probe.retrieval.calibration import sigmoid
from store.records import Floats

_LOOKS_SPREAD, _SLOPE_SPREAD, _BIAS_SPREAD = 4.0, 0.2, 1.0
_STEPS = 8


class Examples(NamedTuple):
    """A row for each region. `looks` are its vectors, and `facts` a few numbers, the query's logit first."""

    looks: Floats
    facts: Floats
    targets: Floats
    weights: Floats


@dataclass(frozen=True, eq=False)
class Correction:
    """A region's logit is its products with `looks` and `facts`, plus `bias`."""

    looks: Floats
    facts: Floats
    bias: float

    def __call__(self, looks: Floats, facts: Floats) -> Floats:
        logits: Floats = looks @ self.looks + facts @ self.facts + np.float32(self.bias)
        return logits


def fit(examples: Examples) -> Correction:
    looks, facts, targets, weights = examples
    centre = looks.mean(axis=0) / 2
    inputs = np.column_stack([_LOOKS_SPREAD * (looks - centre), _SLOPE_SPREAD * facts, _BIAS_SPREAD + 0 * targets])
    kernel, dual = (inputs @ inputs.T).astype(np.float64), np.zeros(len(targets))
    for _ in range(_STEPS):
        change = kernel @ dual
        chances = sigmoid(facts[:, 0] + change)
        curvature = weights * np.maximum(chances * (1 - chances), 0.02)
        wanted = change + weights * (targets - chances) / curvature
        dual = np.linalg.solve(kernel + np.diag(1 / curvature), wanted)
    found = (dual @ inputs).astype(np.float32)
    of_looks, of_facts = _LOOKS_SPREAD * found[: len(centre)], _SLOPE_SPREAD * found[len(centre) : -1]
    of_facts[0] += 1
    return Correction(of_looks, of_facts, float(_BIAS_SPREAD * found[-1] - centre @ of_looks))
