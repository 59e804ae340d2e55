"""From scores to probabilities."""

from typing import NamedTuple

import numpy as np

from store.records import Floats

_LEAST_LOGIT = -80  # Below about this, float32 overflows.


class Calibration(NamedTuple):
    """Platt's: the probability is the sigmoid of slope x score + intercept."""

    slope: float
    intercept: float

    def __call__(self, scores: Floats) -> Floats:
        return sigmoid(self.logits(scores))

    def logits(self, scores: Floats) -> Floats:
        return self.slope * scores + self.intercept


def sigmoid(logits: Floats) -> Floats:
    chances: Floats = 1 / (1 + np.exp(-np.maximum(logits, _LEAST_LOGIT)))
    return chances


def log_sigmoid(logits: Floats) -> Floats:
    logs: Floats = np.minimum(logits, 0) - np.log1p(np.exp(-np.abs(logits)))
    return logs


def logit_of_log(logs: Floats) -> Floats:
    logits: Floats = logs - np.log(-np.expm1(np.minimum(logs, -1e-7)))
    return logits


def softmax(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    shares: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return shares
