"""The small networks that weigh a few features into one number."""

from dataclasses import dataclass

import numpy as np

from probe.recipes.weights import Weights
from store.records import Floats


@dataclass(frozen=True, eq=False)
class Network(Weights):
    """A linear function plus one layer of rectified units, of which there may be none. `first` is (units, features)."""

    linear: Floats
    bias: Floats
    first: Floats
    first_bias: Floats
    second: Floats

    @classmethod
    def without_units(cls, linear: Floats, bias: Floats) -> "Network":
        none = np.zeros((0, len(linear)), np.float32)
        return cls(linear.astype(np.float32), bias.astype(np.float32), none, none[:, 0], none[:, 0])

    def __call__(self, features: Floats) -> Floats:
        """(features, rows) to (rows,)."""
        hidden = self.first @ features
        hidden += self.first_bias[:, None]
        outputs: Floats = self.linear @ features + self.second @ np.maximum(hidden, 0, out=hidden) + self.bias
        return outputs


def log_sigmoid(logits: Floats) -> Floats:
    logs: Floats = np.minimum(logits, 0) - np.log1p(np.exp(-np.abs(logits)))
    return logs


def softmax(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    shares: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return shares
