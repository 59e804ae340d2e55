"""Matrix products with weights that are laid out once."""

import torch
import torch.nn.functional as F
from torch import Tensor


class Linear:
    def __init__(self, weight: Tensor, bias: Tensor, dtype: torch.dtype, rows: int) -> None:
        self.weight, self.bias = weight.detach().to(dtype), bias.detach().to(dtype)
        # On x86, oneDNN with weights that are laid out once beats the stock product.
        self.packed = weight.device.type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX")
        if self.packed:
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, rows)

    def __call__(self, inputs: Tensor) -> Tensor:
        inputs = inputs.to(self.bias.dtype)
        if self.packed:
            outputs: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, "none", [], "")
            return outputs
        return F.linear(inputs, self.weight, self.bias)
