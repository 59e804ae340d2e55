"""The layers of a vision transformer, built from the modules that transformers loads."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from indexer.towers.linear import Linear

# Each activation as a factor and a function. x * sigmoid(1.702 x) is silu(1.702 x) / 1.702: one pass, with the
# factor in the weights.
_ACTIVATIONS = {
    "quick_gelu": (1.702, partial(F.silu, inplace=True)),
    "gelu": (1.0, F.gelu),
    "gelu_pytorch_tanh": (1.0, partial(F.gelu, approximate="tanh")),
}


class PatchEmbedding:
    """The first convolution as one product, with the pixels' normalisation in its weights."""

    def __init__(
        self, convolution: Any, mean: Sequence[float], deviation: Sequence[float], dtype: torch.dtype, rows: int
    ) -> None:
        kernel = convolution.weight
        self._side: int = kernel.shape[-1]
        self._mean = 255 * kernel.new_tensor(mean)
        bias = kernel.new_zeros(len(kernel)) if convolution.bias is None else convolution.bias
        kernel = kernel.permute(0, 2, 3, 1) / (255 * kernel.new_tensor(deviation))
        self._linear = Linear(kernel.flatten(1), bias, dtype, rows)

    def __call__(self, pixels: Tensor) -> Tensor:
        """(photos, side, side, 3) bytes to (photos, cells, width). As in the convolution, a remainder is dropped."""
        tiles = pixels.unfold(1, self._side, self._side).unfold(2, self._side, self._side).permute(0, 1, 2, 4, 5, 3)
        return self._linear((tiles.contiguous() - self._mean).flatten(3).flatten(1, 2)).float()


class FeedForward:
    def __init__(self, norm: nn.Module, mlp: Any, dtype: torch.dtype, rows: int) -> None:
        if mlp.config.hidden_act not in _ACTIVATIONS:
            raise ValueError(f"its activation {mlp.config.hidden_act} is not one of {', '.join(_ACTIVATIONS)}")
        factor, self._activation = _ACTIVATIONS[mlp.config.hidden_act]
        self._norm = norm
        self._widen = Linear(mlp.fc1.weight * factor, mlp.fc1.bias * factor, dtype, rows)
        self._narrow = Linear(mlp.fc2.weight / factor, mlp.fc2.bias, dtype, rows)

    def __call__(self, states: Tensor) -> Tensor:
        return self._narrow(self._activation(self._widen(self._norm(states))))


class Block:
    """One encoder layer. The residual stream stays in float32; only the products are in lower precision."""

    def __init__(self, layer: Any, dtype: torch.dtype, rows: int) -> None:
        attention = layer.self_attn
        scaled = [(attention.q_proj, attention.head_dim**-0.5), (attention.k_proj, 1), (attention.v_proj, 1)]
        self._heads: int = attention.num_heads
        self._norm: nn.Module = layer.layer_norm1
        self._qkv = Linear(
            torch.cat([part.weight * scale for part, scale in scaled]),
            torch.cat([part.bias * scale for part, scale in scaled]),
            dtype,
            rows,
        )
        self._output = Linear(attention.out_proj.weight, attention.out_proj.bias, dtype, rows)
        self._feed_forward = FeedForward(layer.layer_norm2, layer.mlp, dtype, rows)

    def __call__(self, states: Tensor) -> Tensor:
        """Updates the (photos, tokens, width) states in place."""
        query, key, value = self._qkv(self._norm(states)).unflatten(-1, (3, self._heads, -1)).permute(2, 0, 3, 1, 4)
        if query.is_cpu and query.dtype == torch.bfloat16:  # The fused CPU kernel takes twice as long in bfloat16.
            attended = (query @ key.transpose(-1, -2)).softmax(-1) @ value
        else:
            attended = F.scaled_dot_product_attention(query, key, value, scale=1.0)
        states += self._output(attended.transpose(1, 2).flatten(2))
        states += self._feed_forward(states)
        return states
