"""The method's probe: one LSTM layer over the word's token vectors, then a linear layer."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_sequence

from probe.training.fitting import Fitted, Schedule, fit
from probe.training.losses import LOSSES
from store.progress import Progress, silent
from store.records import Floats

PAPER_SCHEDULE = Schedule(batch_size=3072, learning_rate=5e-4, weight_decay=5e-4, epochs=5)


class LstmProbe(nn.Module):
    def __init__(self, text_width: int, visual_width: int, units: int = 256) -> None:
        super().__init__()
        self.lstm = nn.LSTM(text_width, units)
        self.linear = nn.Linear(units, visual_width)

    def hidden(self, sequences: Sequence[Floats]) -> Tensor:
        words = [torch.as_tensor(tokens, device=self.linear.weight.device) for tokens in sequences]
        last: Tensor = self.lstm(pack_sequence(words, enforce_sorted=False))[1][0][0]
        return last

    def forward(self, sequences: Sequence[Floats]) -> Tensor:
        predicted: Tensor = self.linear(self.hidden(sequences))
        return predicted


def fit_lstm(
    sequences: Sequence[Floats],
    features: np.ndarray,
    schedule: Schedule = PAPER_SCHEDULE,
    loss: str = "infonce",
    validate: Callable[[LstmProbe], float] | None = None,
    device: str = "cpu",
    progress: Progress = silent,
) -> tuple[LstmProbe, Fitted]:
    """Learn to predict each row of `features` from the token vectors of the same row."""
    torch.manual_seed(schedule.seed)
    model = LstmProbe(sequences[0].shape[1], features.shape[1]).to(device)
    targets = torch.as_tensor(features)

    def loss_of(batch: Tensor) -> Tensor:
        return LOSSES[loss](model([sequences[row] for row in batch.tolist()]), targets[batch].to(device).float())

    fitted = fit(model, loss_of, len(sequences), schedule, (lambda: validate(model)) if validate else None, progress)
    return model, fitted
