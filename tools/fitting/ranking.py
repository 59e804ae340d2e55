"""Training the context network on lists of hits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from probe.recipes.context.perceptron import FeatureNetwork, Features, stacked
from probe.training.fitting import Schedule
from store.records import Floats, Ids
from tools.fitting.networks import train_network
from tools.fitting.verdicts import highest_rows

LIST_LENGTH = 200
_UNITS = 20
# The score never falls as one of these grows.
_RISING = ("kind", "log_kind", "others_present", "others_touching", "nearest_present", "nearest_touching")
# The region's priors are left out, since with them the network learns the training hits by heart.
FEATURES = (
    *_RISING,
    *(f"{text}_{side}" for text in ("word", "sense", "caption", "rest") for side in ("photo", "region")),
    *("predicted_detector", "predicted_region", "other_things", "caption_likeness", "own_share", "brevity"),
)


@dataclass(frozen=True)
class Aims:
    """The weights of a list's losses: the share of `wanted` hits in its top ten, its own hit first of all, `right`
    hits above others of their kind, and each score as the logit that the hit is right."""

    precision: float = 0.0
    own_first: float = 0.0
    right_above: float = 0.0
    likelihood: float = 0.0


@dataclass(frozen=True, eq=False)
class HitList:
    """`features` is (hits, FEATURES). The other arrays are (hits,)."""

    features: Floats
    wanted: np.ndarray
    right: np.ndarray
    kind: np.ndarray
    own: np.ndarray
    aims: Aims


def contenders(features: Features) -> tuple[Ids, Floats]:
    """The regions that some weighing of the caption would put near the top, and a middling such score."""
    kind, fit, touching, *rests = stacked(
        features, ("kind", "caption_photo", "others_touching", "rest_photo", "rest_region")
    )
    sure, rest = np.minimum(kind, 1), sum(each / (each.std() + 1e-6) for each in rests)
    scores = [kind, sure + 20 * fit + 0.5 * touching, sure + 60 * fit + touching, sure + 150 * fit]
    rows = [highest_rows(each, 72) for each in (*scores, sure + 1.5 * rest)]
    return np.unique(np.concatenate(rows)), scores[1]


def train_context(lists: Sequence[HitList], steps: int) -> FeatureNetwork:
    def padded(name: str) -> np.ndarray:
        return np.array([np.resize(values := getattr(each, name), (LIST_LENGTH, *values.shape[1:])) for each in lists])

    valid = torch.tensor(np.arange(LIST_LENGTH) < np.array([len(each.own) for each in lists])[:, None])
    wanted, right, kind, own = (torch.tensor(padded(name)) & valid for name in ("wanted", "right", "kind", "own"))
    aims = torch.tensor([list(vars(each.aims).values()) for each in lists])

    def loss(outputs: Tensor, batch: Tensor) -> Tensor:
        scores = outputs.masked_fill(~valid[batch], -30)
        losses = (
            _missed_in_top_ten(scores, wanted[batch]),
            _own_not_first(scores, own[batch]),
            _right_not_above(scores, right[batch], kind[batch]),
            F.binary_cross_entropy_with_logits(scores, right[batch].float(), reduction="none").mean(dim=1),
        )
        return (torch.stack(losses, dim=1) * aims[batch]).sum() / len(batch)

    schedule = Schedule(96, 0.02, steps=steps, cosine_decay=True)
    whole = train_network(padded("features"), loss, _UNITS, schedule, 2e-4, [FEATURES.index(name) for name in _RISING])
    # The whole score was fitted, so that it cannot fall as the kind grows surer. The context is the rest of it.
    return FeatureNetwork(FEATURES, replace(whole, linear=whole.linear - (np.array(FEATURES) == "kind")))


def _missed_in_top_ten(scores: Tensor, wanted: Tensor) -> Tensor:
    """With a soft edge between the tenth hit and the eleventh."""
    edge = scores.topk(11, dim=1).values[:, -2:].mean(dim=1, keepdim=True)
    inside = torch.sigmoid(2 * (scores - edge))
    return 1 - (inside * wanted).sum(dim=1) / inside.sum(dim=1)


def _own_not_first(scores: Tensor, own: Tensor) -> Tensor:
    """Bounded, since many captions fit other photos as well as their own."""
    share = ((2 * scores).softmax(dim=1) * own).sum(dim=1)
    return -torch.log(share + 0.2) * own.any(dim=1)


def _right_not_above(scores: Tensor, right: Tensor, kind: Tensor) -> Tensor:
    """One less the area under the ROC curve, softened."""
    scores, right, kind = (each.gather(1, kind.int().topk(48, dim=1).indices) for each in (scores, right, kind))
    pairs = right[:, :, None] & (kind & ~right)[:, None, :]
    swapped = torch.sigmoid(2 * (scores[:, None, :] - scores[:, :, None]))
    return (swapped * pairs).sum(dim=(1, 2)) / pairs.sum(dim=(1, 2)).clamp(min=1)
