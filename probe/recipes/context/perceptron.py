"""The small networks that weigh a few named features into one number."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from probe.recipes.weights import Weights
from store.records import Floats

Features = Mapping[str, Floats | float]
"""Each has a value for every example, or one number for all of them."""


@dataclass(frozen=True, eq=False)
class Perceptron(Weights):
    """A linear function plus one layer of rectified units, of which there may be none. `first` is (units, inputs)."""

    linear: Floats
    bias: Floats
    first: Floats
    first_bias: Floats
    second: Floats

    @classmethod
    def without_units(cls, linear: Floats, bias: Floats) -> "Perceptron":
        none = np.zeros((0, len(linear)), np.float32)
        return cls(linear.astype(np.float32), bias.astype(np.float32), none, none[:, 0], none[:, 0])

    def __call__(self, inputs: Floats) -> Floats:
        """(inputs, examples) to (examples,)."""
        hidden = self.first @ inputs
        hidden += self.first_bias[:, None]
        outputs: Floats = self.linear @ inputs + self.second @ np.maximum(hidden, 0, out=hidden) + self.bias
        return outputs


@dataclass(frozen=True, eq=False)
class FeatureNetwork:
    """A perceptron with the names of the features that it was fitted on, in the order of its inputs."""

    names: Sequence[str]
    perceptron: Perceptron

    def __call__(self, features: Features) -> Floats:
        return self.perceptron(stacked(features, self.names))


def stacked(features: Features, names: Sequence[str]) -> Floats:
    """(names, examples)."""
    rows = np.empty((len(names), max(np.size(features[name]) for name in names)), np.float32)
    for row, name in zip(rows, names, strict=True):
        row[:] = features[name]
    return rows
