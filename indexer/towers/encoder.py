"""A vision transformer's layers, built from the modules that transformers loads.

A few channels of the residual stream are far larger than the rest, and would take all of the 8-bit range. So the
stream is kept rotated by an orthogonal matrix that spreads each channel over many (as in QuaRot, Ashkboos et al. 2024).
The rotation and the layer norms' own weights are folded into the linear layers, and cost nothing when they run.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from indexer.detectors.hardware import cpu_has_amx
from indexer.towers.int8 import Int8Linear, NormalisedInt8Linear
from indexer.towers.linear import Linear
from indexer.towers.precision import Precision

Function = Callable[[Tensor], Tensor]

_MAX_ROTATION_BLOCK = 256


@dataclass(frozen=True)
class _Activation:
    """The model's activation is function(factor * x) / factor. `fused` is oneDNN's name for the function."""

    function: Function
    fused: tuple[str, str]
    factor: float = 1.0


_NO_ACTIVATION = _Activation(lambda values: values, ("none", ""))
_ACTIVATIONS = {
    "quick_gelu": _Activation(partial(F.silu, inplace=True), ("swish", ""), factor=1.702),
    "gelu": _Activation(F.gelu, ("gelu", "none")),
    "gelu_pytorch_tanh": _Activation(partial(F.gelu, approximate="tanh"), ("gelu", "tanh")),
}


class Encoder:
    """`precisions` has one entry for each layer. The residual stream itself stays in float32."""

    def __init__(self, layers: Sequence[Any], precisions: Sequence[Precision], tokens: int) -> None:
        rotates = any(precision.int8 for precision in precisions)
        self.rotate = _rotation(layers[0].self_attn.embed_dim) if rotates else torch.clone
        self.layers = [_Layer(*each, self.rotate, tokens) for each in zip(layers, precisions, strict=True)]

    def __call__(self, states: Tensor) -> Tensor:
        """(photos, tokens, width) to the same."""
        states = self.rotate(states)
        for layer in self.layers:
            layer.update(states)
        return self.rotate(states)


def _rotation(width: int) -> Function:
    """A Hadamard matrix, applied to each block of channels. It is its own inverse.

    Its rows sum to one, so it keeps a token's mean as well as its variance, and commutes with normalising.
    """
    matrix = torch.ones(1, 1)
    while len(matrix) < _MAX_ROTATION_BLOCK and width % (4 * len(matrix)) == 0:
        matrix = torch.kron(matrix, 0.5 - torch.eye(4))
    product = Linear(matrix, torch.zeros(len(matrix)), torch.float32, rows=width)
    return lambda values: product(values.reshape(-1, len(matrix))).view(values.shape)


class _Layer:
    def __init__(self, layer: Any, precision: Precision, rotate: Function, tokens: int) -> None:
        self._precision, self._rotate, self._tokens = precision, rotate, tokens
        attention, mlp = layer.self_attn, layer.mlp
        if (activation := _ACTIVATIONS.get(mlp.config.hidden_act)) is None:
            raise ValueError(f"its activation {mlp.config.hidden_act} is not one of {', '.join(_ACTIVATIONS)}")
        self._heads: int = attention.num_heads
        scaled = [(attention.q_proj, attention.head_dim**-0.5), (attention.k_proj, 1), (attention.v_proj, 1)]
        weight = torch.cat([part.weight * scale for part, scale in scaled])
        bias = torch.cat([part.bias * scale for part, scale in scaled])
        self._qkv = self._reading(layer.layer_norm1, weight, bias, _NO_ACTIVATION, precision.dtype)
        self._output = self._writing(attention.out_proj.weight, attention.out_proj.bias, precision.int8)
        weight, bias = mlp.fc1.weight * activation.factor, mlp.fc1.bias * activation.factor
        self._widen = self._reading(layer.layer_norm2, weight, bias, activation, torch.float32)
        int8 = precision.int8 and not precision.float_narrowing
        self._narrow = self._writing(mlp.fc2.weight / activation.factor, mlp.fc2.bias, int8)

    def _reading(
        self, norm: Any, weight: Tensor, bias: Tensor, activation: _Activation, int8_output: torch.dtype
    ) -> Function:
        """A layer norm of the rotated stream, a linear layer and an activation."""
        weight, bias, eps = self._rotate(weight * norm.weight), bias + weight @ norm.bias, norm.eps
        if self._precision.int8:
            return NormalisedInt8Linear(weight, bias, eps, self._tokens, int8_output, activation.fused)
        linear = Linear(weight, bias, self._precision.dtype, self._tokens)
        return lambda states: activation.function(linear(F.layer_norm(states, states.shape[-1:], eps=eps)))

    def _writing(self, weight: Tensor, bias: Tensor, int8: bool) -> Function:
        """A linear layer whose output is added to the rotated stream."""
        weight, bias = self._rotate(weight.T).T.contiguous(), self._rotate(bias)
        if int8:
            return Int8Linear(weight, bias, self._tokens)
        return Linear(weight, bias, self._precision.dtype, self._tokens)

    def update(self, states: Tensor, key_bias: Tensor | None = None) -> None:
        """`key_bias` is added to the logit of attending to each token."""
        query, key, value = self._qkv(states).unflatten(-1, (3, self._heads, -1)).permute(2, 0, 3, 1, 4)
        states += self._output(_attention(query, key, value, key_bias).transpose(1, 2).flatten(2))
        states += self._narrow(self._widen(states))


def _attention(query: Tensor, key: Tensor, value: Tensor, key_bias: Tensor | None) -> Tensor:
    """Each is (photos, heads, tokens, head width), and the queries are scaled already."""
    bias = None if key_bias is None else key_bias.to(query.dtype)[None]
    if query.is_cpu and query.dtype == torch.bfloat16 and not cpu_has_amx():
        # The fused kernel is slower here. One head at a time, the logits stay in the processor's cache.
        heads = zip(*(part.flatten(0, 1).contiguous() for part in (query, key.mT, value)), strict=True)
        logits = torch.mm if bias is None else partial(torch.addmm, bias)
        attended = [logits(queries, keys).softmax(-1) @ values for queries, keys, values in heads]
        return torch.stack(attended).view(query.shape)
    return F.scaled_dot_product_attention(query, key, value, bias, scale=1.0)
