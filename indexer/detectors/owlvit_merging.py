"""Merging OWL-ViT's background tokens, so that its last layers run on about half of them.

Which token will give an object's box is settled late, so the first two thirds of the layers run in full. A merged token
gives no box, and draws the attention of all that it stands for (Bolya et al. 2023, "Token Merging").
`python -m tools.fitting.choosing` fits the networks that tell background.
"""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor

SHIPPED = Path(__file__).parents[1] / "data"
LEAST_LOGITS = {8: -2.5, 10: -2.0}  # Before which layers tokens are merged, and from what logit on one stays.
_FEWEST, _MERGED = 96, 32
_STEP = 32  # oneDNN compiles a kernel for each number of tokens.
_SINKS = 4  # The longest tokens lie in the background, but all others attend to them.


class Tokens(NamedTuple):
    """One picture's (tokens, width) `states`: the class token, a token for each of `cells`, and then merged ones.

    `sizes` says how many of the original tokens each stands for.
    """

    states: Tensor
    cells: Tensor
    sizes: Tensor

    @classmethod
    def unmerged(cls, states: Tensor) -> "Tokens":
        return cls(states, torch.arange(len(states) - 1, device=states.device), states.new_ones(len(states)))


@dataclass(frozen=True, eq=False)
class Merger:
    """A perceptron gives the logit that a token's box will be stored."""

    first: Tensor
    first_bias: Tensor
    second: Tensor
    bias: Tensor
    least_logit: float

    def logits(self, normalised: Tensor) -> Tensor:
        return F.linear(normalised, self.first, self.first_bias).relu() @ self.second + self.bias

    def __call__(self, tokens: Tokens) -> Tokens:
        states, cells, sizes = tokens
        own, normalised = slice(1, 1 + len(cells)), F.layer_norm(states, states.shape[-1:])
        logits = self.logits(normalised[own])
        logits[states[own].norm(dim=1).topk(_SINKS).indices] = math.inf
        count = max(_STEP * math.ceil(int((logits > self.least_logit).sum()) / _STEP), _FEWEST)
        if count >= len(cells) - _MERGED:
            return tokens
        stays = torch.zeros(len(states), dtype=torch.bool)
        stays[0] = stays[1 + logits.topk(count).indices] = True
        background = normalised[~stays]
        seeds = background[torch.linspace(0, len(background) - 1, _MERGED).long()]
        members = F.one_hot((background @ seeds.T).argmax(dim=1), _MERGED).T * sizes[~stays]
        totals = members.sum(dim=1).clamp(min=1e-3)  # Of two equal seeds, one gets no member.
        merged = members @ states[~stays] / totals[:, None]
        return Tokens(torch.cat([states[stays], merged]), cells[stays[own]], torch.cat([sizes[stays], totals]))


def file_of(revision: str) -> Path:
    return SHIPPED / f"merging-{revision}.safetensors"


def shipped_mergers(revision: str) -> dict[int, Merger]:
    """By the layer that they come before. Other weights than the default ones have none."""
    if not file_of(revision).is_file():
        return {}
    saved = load_file(file_of(revision))
    return {
        layer: Merger(
            **{name: saved[f"{layer}.{name}"] for name in ("first", "first_bias", "second", "bias")}, least_logit=least
        )
        for layer, least in LEAST_LOGITS.items()
    }
