"""The fitted numbers of the clauses. They act on probabilities and cosines, so every probe shares them."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from probe.recipes.context.perceptron import FeatureNetwork, Perceptron
from probe.retrieval.calibration import Calibration

SHIPPED = Path(__file__).parent / "weights.json"
Family = Literal["company", "side", "denial", "number", "verb", "place"]
"""The clauses of a family share a curve."""


@dataclass(frozen=True, eq=False)
class ClauseWeights:
    """`curves` and `networks` by name. docs/probe.md says what each is for, and tools/fitting/clauses.py fits them."""

    curves: dict[str, Calibration]
    networks: dict[str, FeatureNetwork]

    @classmethod
    def parse(cls, saved: dict[str, Any]) -> Self:
        def network(fields: dict[str, Any]) -> FeatureNetwork:
            arrays = {name: np.array(value, np.float32) for name, value in fields.items() if name != "features"}
            arrays["first"] = arrays["first"].reshape(-1, len(fields["features"]))
            return FeatureNetwork(fields["features"], Perceptron(**arrays))

        curves = {name: Calibration(*curve) for name, curve in saved["curves"].items()}
        return cls(curves, {name: network(fields) for name, fields in saved["networks"].items()})

    def save(self, file: Path) -> None:
        def rounded(values: Any) -> Any:
            return np.round(np.asarray(values, np.float64), 4).tolist()

        curves = {name: rounded([curve.slope, curve.intercept]) for name, curve in self.curves.items()}
        networks = {
            name: {"features": list(each.names)} | {key: rounded(v) for key, v in each.perceptron.saved().items()}
            for name, each in self.networks.items()
        }
        file.write_text(json.dumps({"curves": curves, "networks": networks}) + "\n")


@cache
def shipped_weights() -> ClauseWeights:
    return ClauseWeights.parse(json.loads(SHIPPED.read_bytes()))
