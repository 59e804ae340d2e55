"""Training the small networks."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from probe.recipes.context.perceptron import Perceptron
from probe.training.fitting import Schedule, fit
from store.records import Floats, Ids

Loss = Callable[[Tensor, Tensor], Tensor]
"""Of a batch's outputs and its example numbers."""
_GROUP_DECAY = 0.01


class _Trainable(nn.Module):
    """Works on standardised features, and folds that into its weights at the end.

    The output never falls as one of the `rising` features grows.
    """

    def __init__(self, features: Tensor, units: int, rising: Sequence[int]) -> None:
        super().__init__()
        rows = features.flatten(0, -2)
        self.mean, self.spread = rows.mean(dim=0), rows.std(dim=0).clamp(min=1e-3)
        self.direct, self.first = nn.Linear(rows.shape[1], 1), nn.Linear(rows.shape[1], max(units, 1))
        self.second = nn.Parameter(torch.zeros(max(units, 1)), requires_grad=units > 0)
        nn.init.zeros_(self.direct.weight)
        self._rising = list(rising)
        # Half of the units add and half subtract, which fixes the sign of each weight on a rising feature.
        self._signs = 1 - 2 * (torch.arange(len(self.second)) % 2)

    @torch.no_grad()
    def constrain(self) -> None:
        if rising := self._rising:
            signs = self._signs[:, None]
            self.direct.weight[:, rising] = self.direct.weight[:, rising].clamp(min=0)
            self.first.weight[:, rising] = signs * (signs * self.first.weight[:, rising]).clamp(min=0)
            self.second.copy_(self._signs * (self._signs * self.second).clamp(min=0))

    def forward(self, features: Tensor) -> Tensor:
        inputs = (features - self.mean) / self.spread
        outputs: Tensor = self.direct(inputs)[..., 0] + F.relu(self.first(inputs)) @ self.second
        return outputs

    @torch.no_grad()
    def network(self) -> Perceptron:
        (linear, bias), (first, first_bias) = (
            ((layer.weight / self.spread).numpy(), (layer.bias - (layer.weight / self.spread) @ self.mean).numpy())
            for layer in (self.direct, self.first)
        )
        return Perceptron(linear[0], bias, first, first_bias, self.second.numpy().copy())


def train_network(
    features: Floats,
    loss: Loss,
    units: int,
    schedule: Schedule,
    decay: float = 1e-4,
    rising: Sequence[int] = (),
    of_the_loss: nn.Parameter | None = None,
) -> Perceptron:
    """`features` has an example on its first axis and the features on its last. Without units it is linear.

    `of_the_loss` is a parameter that the loss reads, and that is fitted along with the network.
    """
    torch.manual_seed(schedule.seed)
    inputs = torch.as_tensor(features)
    model = _Trainable(inputs, units, rising)
    model.register_parameter("of_the_loss", of_the_loss)

    def loss_of(batch: Tensor) -> Tensor:
        model.constrain()
        return loss(model(inputs[batch]), batch) + decay * (
            model.first.weight.square().sum() + model.second.square().sum()
        )

    fit(model, loss_of, len(inputs), schedule)
    model.constrain()
    return model.network()


def train_classifier(
    features: Floats, labels: np.ndarray, weights: np.ndarray, units: int, steps: int, groups: Ids | None = None
) -> Perceptron:
    """By weighted cross-entropy, so that its output is a logit.

    Each of the examples' `groups` gets an intercept that is then thrown away. The network can so trust a feature that
    ranks well within each group, though its level differs between them.
    """
    targets, shares = (
        torch.tensor(labels, dtype=torch.float32),
        torch.tensor(weights / weights.mean(), dtype=torch.float32),
    )

    intercepts = None if groups is None else nn.Parameter(torch.zeros(groups.max() + 1))

    def loss(logits: Tensor, batch: Tensor) -> Tensor:
        own = torch.zeros(1) if intercepts is None or groups is None else intercepts[groups[batch.numpy()]]
        missed = F.binary_cross_entropy_with_logits(logits + own, targets[batch], shares[batch])
        return missed + _GROUP_DECAY * own.square().mean()

    schedule = Schedule(4096, 0.02, steps=steps, cosine_decay=True)
    return train_network(features, loss, units, schedule, 1e-4 if groups is None else 1e-3, of_the_loss=intercepts)
