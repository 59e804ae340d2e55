"""Matrix products in 8-bit integers, through oneDNN. Weights have a scale for each output."""

from contextlib import suppress
from functools import cache

import torch
from torch import Tensor

from indexer.towers.linear import is_x86

_MIDDLE = 128
# Adding 1.5 x 2^23 rounds a float32 to a whole number, whose low byte is then the result. round() and a cast to uint8
# take several times as long.
_ROUNDING = 1.5 * 2**23


@cache
def weight_limit() -> int | None:
    """The largest weight that gives exact sums here, or None if PyTorch's private operators do not work.

    Processors without VNNI add pairs of products in 16 bits, which full 8-bit weights overflow.
    """
    inputs = torch.full((64, 64), 255, dtype=torch.uint8)
    for limit in (127, 64) if is_x86() else ():
        with suppress(AttributeError, RuntimeError, TypeError):
            sums = Int8Matrix(torch.ones(64, 64), len(inputs), limit).product(inputs, zero=0)
            if torch.allclose(sums, torch.tensor(255.0 * 64)):
                return limit
    return None


def to_bytes(values: Tensor, zero: int | Tensor) -> Tensor:
    """Float32 values from -zero to 255 - zero, rounded and shifted to bytes. It overwrites them."""
    return values.add_(_ROUNDING + zero).view(torch.int32).to(torch.uint8)


class Int8Matrix:
    def __init__(self, weight: Tensor, rows: int, limit: int | None = None) -> None:
        self._scales = weight.abs().amax(dim=1).clamp(min=1e-12) / (limit or weight_limit() or 1)
        whole = (weight / self._scales[:, None]).round_()
        self.row_sums = whole.sum(dim=1) * self._scales
        self._packed = torch.ops.onednn.qlinear_prepack(whole.to(torch.int8), [rows, weight.shape[1]])
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)

    def product(
        self,
        inputs: Tensor,
        zero: int,
        bias: Tensor | None = None,
        dtype: torch.dtype = torch.float32,
        activation: tuple[str, str] = ("none", ""),
    ) -> Tensor:
        """activation((inputs - zero) @ weight.T + bias), for bytes. The activation is oneDNN's name and variant."""
        name, variant = activation
        outputs: Tensor = torch.ops.onednn.qlinear_pointwise(
            inputs, 1.0, zero, self._packed, self._scales, self._zeros, bias, 1.0, 0, dtype, name, [], variant
        )
        return outputs


class NormalisedInt8Linear:
    """A layer norm, then a linear layer, for states whose channels are all about equally large.

    Their normalised values lie within a few standard deviations, so one fixed scale serves every token, and oneDNN can
    add the bias and apply the activation as it goes.
    """

    _STEPS_PER_DEVIATION = 127 / 4.25

    def __init__(
        self, weight: Tensor, bias: Tensor, eps: float, rows: int, dtype: torch.dtype, activation: tuple[str, str]
    ) -> None:
        self._matrix = Int8Matrix(weight / self._STEPS_PER_DEVIATION, rows)
        self._gain = torch.full(weight.shape[1:], self._STEPS_PER_DEVIATION)
        self._bias, self._eps, self._dtype, self._activation = bias, eps, dtype, activation

    def __call__(self, states: Tensor) -> Tensor:
        steps = torch.layer_norm(states, self._gain.shape, self._gain, eps=self._eps).clamp_(-_MIDDLE, 255 - _MIDDLE)
        return self._matrix.product(to_bytes(steps, _MIDDLE), _MIDDLE, self._bias, self._dtype, self._activation)


class Int8Linear:
    """Each token has its own range, so its result does not depend on the other tokens or photos in a batch.

    Zero falls on a step. After an activation most values are near it, and they would all be rounded the same way.
    """

    def __init__(self, weight: Tensor, bias: Tensor, rows: int) -> None:
        self._matrix, self._bias = Int8Matrix(weight, rows), bias

    def __call__(self, inputs: Tensor) -> Tensor:
        """Overwrites float32 inputs."""
        values = inputs.float()
        least, most = values.amin(dim=-1, keepdim=True).clamp_(max=0), values.amax(dim=-1, keepdim=True).clamp_(min=0)
        step = (most - least).clamp_(min=1e-12) / 254  # Rounding the zero may take up the last step.
        zero = (-least / step).ceil_()
        sums = self._matrix.product(to_bytes(values.mul_(1 / step), zero), zero=0)
        return sums.addcmul_(zero, self._matrix.row_sums, value=-1).mul_(step).add_(self._bias)
