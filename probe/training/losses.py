"""Losses between a batch of predicted vectors and its regions' features, row for row."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

TRIPLET_MARGIN = 0.2


def infonce(predicted: Tensor, features: Tensor) -> Tensor:
    """On plain dot products; the batch's other regions are the negatives."""
    return F.cross_entropy(predicted @ features.T, torch.arange(len(features), device=features.device))


def negative_cosine(predicted: Tensor, features: Tensor) -> Tensor:
    return -F.cosine_similarity(predicted, features).mean()


def triplet(predicted: Tensor, features: Tensor) -> Tensor:
    """A hinge on cosines, averaged over the batch's other regions."""
    cosines = F.normalize(predicted, dim=1) @ F.normalize(features, dim=1).T
    violations = F.relu(TRIPLET_MARGIN + cosines - cosines.diagonal()[:, None])
    others = ~torch.eye(len(features), dtype=torch.bool, device=features.device)
    return (violations * others).sum() / others.sum().clamp(min=1)


LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "infonce": infonce,
    "mse": F.mse_loss,
    "cosine": negative_cosine,
    "triplet": triplet,
}
