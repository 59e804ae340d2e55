"""The one training loop: shuffled batches, and a stop when validation no longer improves."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import torch
from torch import Tensor, nn

from store.progress import Progress, silent

OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adam": torch.optim.Adam,
    "fused-adam": partial(torch.optim.Adam, fused=True),
    "nadam": torch.optim.NAdam,
}


@dataclass(frozen=True)
class Schedule:
    """Runs for `epochs`, or for `steps` where that is set.

    Validation runs every `validate_every` steps (0: each epoch), and `patience` of them without a gain end the run.
    """

    batch_size: int
    learning_rate: float
    weight_decay: float = 0.0
    epochs: int = 1
    steps: int | None = None
    validate_every: int = 0
    patience: int = 5
    optimizer: str = "adam"
    seed: int = 0
    cosine_decay: bool = False


@dataclass(frozen=True)
class Fitted:
    steps: int
    best_step: int
    best_score: float | None


def fit(
    model: nn.Module,
    loss_of: Callable[[Tensor], Tensor],
    examples: int,
    schedule: Schedule,
    validate: Callable[[], float] | None = None,
    progress: Progress = silent,
) -> Fitted:
    """`loss_of` takes a batch's example numbers. With `validate` (higher is better), the best state is kept."""
    per_epoch = math.ceil(examples / schedule.batch_size)
    total = schedule.steps or schedule.epochs * per_epoch
    interval = schedule.validate_every or per_epoch
    trainable = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = OPTIMIZERS[schedule.optimizer](trainable, lr=schedule.learning_rate, weight_decay=schedule.weight_decay)
    best_step, best_score, best_state, step = 0, None, None, 0
    for step, batch in enumerate(islice(_batches(examples, schedule), total), start=1):
        model.train()
        optimizer.zero_grad()
        torch.autograd.backward(loss_of(batch))
        optimizer.step()
        if schedule.cosine_decay:
            optimizer.param_groups[0]["lr"] = schedule.learning_rate * (1 + math.cos(math.pi * step / total)) / 2
        progress("Training", step, total)
        if validate and (step % interval == 0 or step == total):
            model.eval()
            with torch.no_grad():
                score = validate()
            if best_score is None or score > best_score:
                best_step, best_score, best_state = step, score, copy.deepcopy(model.state_dict())
            elif step - best_step >= schedule.patience * interval:
                break
    if best_state is not None:
        model.load_state_dict(best_state)
    model.eval()
    return Fitted(step, best_step or step, best_score)


def _batches(examples: int, schedule: Schedule) -> Iterator[Tensor]:
    generator = torch.Generator().manual_seed(schedule.seed)
    while examples:
        yield from torch.randperm(examples, generator=generator).split(schedule.batch_size)
