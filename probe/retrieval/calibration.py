"""From scores to probabilities."""

from dataclasses import dataclass

import numpy as np

from store.records import Floats


@dataclass(frozen=True)
class Calibration:
    """Platt's: the probability is the sigmoid of slope x score + intercept."""

    slope: float
    intercept: float

    def __call__(self, scores: Floats) -> Floats:
        return sigmoid(self.slope * scores + self.intercept)


def sigmoid(logits: Floats) -> Floats:
    chances: Floats = np.exp(-np.logaddexp(0, -logits))
    return chances


def log_sigmoid(logits: Floats) -> Floats:
    logs: Floats = np.minimum(logits, 0) - np.log1p(np.exp(-np.abs(logits)))
    return logs


def softmax(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    shares: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return shares
