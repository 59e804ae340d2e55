"""How exactly a tower computes."""

from dataclasses import dataclass

import torch

from indexer.detectors.hardware import compute_type
from indexer.towers.int8 import weight_limit


@dataclass(frozen=True)
class Precision:
    """With `int8`, the encoder's linear layers run in 8-bit integers. Other products run in `dtype`.

    `float_narrowing` exempts a layer's last product, whose inputs have the widest range.
    """

    dtype: torch.dtype
    int8: bool
    float_narrowing: bool = False

    @classmethod
    def choose(cls, device: torch.device, precision: str) -> "Precision":
        int8 = precision != "float32" and device.type == "cpu" and weight_limit() is not None
        return cls(compute_type(device, precision), int8)
