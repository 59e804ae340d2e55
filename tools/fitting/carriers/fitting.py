"""Choosing each length's carriers, and fitting `Carriers` by least squares."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from probe.encoders.image_text.carriers import Carriers, usual_rows
from tools.fitting.carriers.tower import LayeredTower

_SHIFTS = 24
_RIDGE = 1e-3
_NEXT_LENGTHS, _NEXT_WEIGHT = 2, 0.3  # Few texts have one length, so the next ones' importance steadies its own.


class WholePass(NamedTuple):
    """Of texts of one length. `states` enter the second layer, and `pairs` are (layers, texts, positions, 2 * width).

    `importance` is what predicting each position by its mean would take from a text's vector, to first order.
    """

    states: Tensor
    pairs: Tensor
    importance: Tensor


def whole_pass(tower: LayeredTower, ids: Tensor) -> WholePass:
    states, pairs = [tower.embedded(ids).requires_grad_()], []
    for layer in range(tower.shape.layers):
        queries, own = tower.queries_and_pairs(states[-1], layer)
        states.append(tower.advanced(states[-1], layer, queries, own))
        pairs.append(own)
    vectors = tower.pooled(states[-1])
    slopes = torch.autograd.grad((vectors * (vectors - vectors.mean(dim=0)).detach()).sum(), pairs[1:])
    stacked = torch.stack(pairs).detach()
    effects = [(_centred(own) * slope).sum(dim=-1) for own, slope in zip(stacked[1:], slopes, strict=True)]
    return WholePass(states[1].detach(), stacked, torch.stack(effects).sum(dim=0).abs().mean(dim=0))


def fit_carriers(tower: LayeredTower, passes: Mapping[int, WholePass], count: Callable[[int], int]) -> Carriers:
    """`passes` are by length, and `count` gives a length's number of carriers. A missing length computes everything.

    Each layer is fitted on the states that the shortened layers before it give, and so makes up for their errors.
    """
    shape, lengths = tower.shape, max(passes) + 1
    computed = torch.ones(lengths, shape.length, dtype=torch.bool)
    for length in passes:
        computed[length] = _chosen(passes, length, count(length))
    usual = _usual_pairs(passes, computed)
    mixing = torch.zeros(shape.layers, lengths, 2, shape.length, shape.length)
    shares, shifts = (
        torch.zeros(shape.layers, lengths, shape.length, _SHIFTS),
        torch.zeros(shape.layers, _SHIFTS, 2 * shape.width),
    )
    states = {length: each.states[:, computed[length]] for length, each in passes.items()}
    for layer in range(1, shape.layers):
        left, steps = torch.zeros(lengths, shape.length, 2 * shape.width), {}
        for length, each in passes.items():
            (queries, own), kept = tower.queries_and_pairs(states[length], layer), computed[length]
            base = usual[layer, usual_rows(length, shape.length)]
            weights = _regression(_sides(own), _sides(each.pairs[layer])) * ~kept[:, None]
            mixing[layer, length, :, :, : own.shape[1]] = weights
            predicted = base + (weights[:, None] @ _sides(own - base[kept])).movedim(0, -2).flatten(-2)
            left[length] = (each.pairs[layer] - predicted).mean(dim=0) * ~kept[:, None]
            steps[length] = queries, own, predicted
        shifts[layer] = torch.svd_lowrank(left.flatten(0, 1), 2 * _SHIFTS)[2][:, :_SHIFTS].T
        shares[layer] = left @ shifts[layer].T
        for length, (queries, own, predicted) in steps.items():
            predicted += shares[layer, length] @ shifts[layer]
            predicted[:, computed[length]] = own.float()
            states[length] = tower.advanced(states[length], layer, queries, predicted)
    most = int(computed[list(passes)].sum(dim=1).max())
    return Carriers(*(each.numpy() for each in (computed, usual, mixing[..., :most], shares, shifts)))


def _chosen(passes: Mapping[int, WholePass], length: int, count: int) -> Tensor:
    """The pooled position, and then greedily those whose values explain most of what the important ones vary by."""
    own, later = passes[length], [passes[at] for at in range(length + 1, length + 1 + _NEXT_LENGTHS) if at in passes]
    importance = own.importance + sum(_NEXT_WEIGHT * each.importance.minimum(3 * own.importance) for each in later)
    values = [_centred(pairs.chunk(2, dim=-1)[1]) for pairs in own.pairs[1:]]
    left = torch.stack([(each @ each.mT).mean(dim=0) for each in values]).mean(dim=0)
    weights, chosen = importance.square() / (left.diag() + 1e-6), torch.zeros(len(left), dtype=torch.bool)
    for _ in range(count):
        variances = left.diag() + 1e-3
        gains = (weights @ left.square() / variances).masked_fill(chosen, -1)
        at = int(gains.argmax()) if chosen.any() else -1
        chosen[at], left = True, left - left[:, at, None] * left[at] / variances[at]
    return chosen


def _usual_pairs(passes: Mapping[int, WholePass], computed: Tensor) -> Tensor:
    """Means over the lengths at which a position is predicted, or else over all."""
    layers, _, positions, width = next(iter(passes.values())).pairs.shape
    sums, counts = torch.zeros(layers, positions + max(passes), width), torch.zeros(positions + max(passes), 1)
    for length, each in passes.items():
        rows, weights = usual_rows(length, positions), torch.where(computed[length], 1e-3, 1)[:, None]
        sums[:, rows] += weights * each.pairs.mean(dim=1, dtype=torch.float32)
        counts[rows] += weights
    return sums / counts.clamp(min=1e-9)


def _regression(sources: Tensor, targets: Tensor) -> Tensor:
    """(2, targets, sources), over all texts and channels."""
    sources, targets = _centred(sources, 1), _centred(targets, 1)
    inner = (sources @ sources.mT).mean(dim=1)
    ridge = (_RIDGE * inner.diagonal(dim1=1, dim2=2).mean(dim=1)[:, None, None] + 1e-9) * torch.eye(inner.shape[1])
    return torch.linalg.solve(inner + ridge, (sources @ targets.mT).mean(dim=1)).mT


def _sides(pairs: Tensor) -> Tensor:
    """Keys and values along a new first axis."""
    return torch.stack(pairs.chunk(2, dim=-1))


def _centred(values: Tensor, texts_axis: int = 0) -> Tensor:
    values = values.float()
    return values - values.mean(dim=texts_axis, keepdim=True)
