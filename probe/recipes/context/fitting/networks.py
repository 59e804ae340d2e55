"""Training the small networks."""

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from probe.recipes.context.network import Network
from probe.training.fitting import Schedule, fit
from store.records import Floats

Loss = Callable[[Tensor, Tensor], Tensor]
"""Of a batch's outputs and its example numbers."""


class _Trainable(nn.Module):
    """Works on standardised features, and folds that into its weights at the end."""

    def __init__(self, features: Tensor, units: int) -> None:
        super().__init__()
        rows = features.flatten(0, -2)
        self.mean, self.spread = rows.mean(dim=0), rows.std(dim=0).clamp(min=1e-3)
        self.direct, self.first = nn.Linear(rows.shape[1], 1), nn.Linear(rows.shape[1], max(units, 1))
        self.second = nn.Parameter(torch.zeros(max(units, 1)), requires_grad=units > 0)
        nn.init.zeros_(self.direct.weight)

    def forward(self, features: Tensor) -> Tensor:
        inputs = (features - self.mean) / self.spread
        outputs: Tensor = self.direct(inputs)[..., 0] + F.relu(self.first(inputs)) @ self.second
        return outputs

    @torch.no_grad()
    def network(self) -> Network:
        (linear, bias), (first, first_bias) = (
            ((layer.weight / self.spread).numpy(), (layer.bias - (layer.weight / self.spread) @ self.mean).numpy())
            for layer in (self.direct, self.first)
        )
        return Network(linear[0], bias, first, first_bias, self.second.numpy().copy())


def train_network(features: Floats, loss: Loss, units: int, schedule: Schedule, decay: float = 1e-4) -> Network:
    """`features` has an example on its first axis and the features on its last. Without units it is linear."""
    torch.manual_seed(schedule.seed)
    inputs = torch.as_tensor(features)
    model = _Trainable(inputs, units)

    def loss_of(batch: Tensor) -> Tensor:
        return loss(model(inputs[batch]), batch) + decay * (
            model.first.weight.square().sum() + model.second.square().sum()
        )

    fit(model, loss_of, len(inputs), schedule)
    return model.network()


def train_classifier(features: Floats, labels: np.ndarray, weights: np.ndarray, units: int, steps: int) -> Network:
    """By weighted cross-entropy, so that its output is a logit."""
    targets, shares = (
        torch.tensor(labels, dtype=torch.float32),
        torch.tensor(weights / weights.mean(), dtype=torch.float32),
    )

    def loss(logits: Tensor, batch: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(logits, targets[batch], shares[batch])

    return train_network(features, loss, units, Schedule(4096, 0.02, steps=steps, cosine_decay=True))
