"""Matrix products in floating point."""

from contextlib import suppress

import torch
import torch.nn.functional as F
from torch import Tensor


def is_x86() -> bool:
    return torch.backends.cpu.get_cpu_capability().startswith("AVX")


class Linear:
    """On x86, oneDNN with weights that are laid out once beats the stock product.

    Its operators are private to PyTorch, so they are tried first, and the public one is used if they fail.
    """

    def __init__(self, weight: Tensor, bias: Tensor, dtype: torch.dtype, rows: int) -> None:
        self._weight, self._bias, self._packed = weight.detach().to(dtype), bias.detach().to(dtype), False
        if weight.is_cpu and is_x86():
            with suppress(AttributeError, RuntimeError, TypeError):
                packed = torch.ops.mkldnn._reorder_linear_weight(self._weight, rows)
                _packed_product(self._weight[:1], packed, self._bias)
                self._weight, self._packed = packed, True

    def __call__(self, inputs: Tensor) -> Tensor:
        product = _packed_product if self._packed else F.linear
        return product(inputs.to(self._bias.dtype), self._weight, self._bias)


def _packed_product(inputs: Tensor, packed: Tensor, bias: Tensor) -> Tensor:
    outputs: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, packed, bias, "none", [], "")
    return outputs
