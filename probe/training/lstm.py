"""The method's probe: one LSTM layer over the word's token vectors, then a linear layer."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_sequence

from probe.encoders.torch_network import has_bfloat16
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
    half: bool = False,
) -> tuple[LstmProbe, Fitted]:
    """Learn to predict each row of `features` from that row's sequence, which is (tokens, text width).

    `half` runs the probe's products in bfloat16 while it trains. Weights and loss stay in float32.
    """
    words, targets = TokenSequences(sequences, device), torch.as_tensor(features)
    torch.manual_seed(schedule.seed)
    model = LstmProbe(sequences[0].shape[1], features.shape[1]).to(device)
    half = half and has_bfloat16(device)

    def loss_of(batch: Tensor) -> Tensor:
        with torch.autocast(torch.device(device).type, torch.bfloat16, enabled=half):
            predicted = words.predict(model, batch)
        return LOSSES[loss](predicted.float(), targets[batch].to(device).float())

    fitted = fit(model, loss_of, len(sequences), schedule, (lambda: validate(model)) if validate else None, progress)
    return model, fitted


class TokenSequences:
    """Many words' token vectors in one (tokens, width) tensor, so that a batch needs no packing."""

    def __init__(self, sequences: Sequence[Floats], device: str = "cpu") -> None:
        self.tokens = torch.as_tensor(np.concatenate(sequences), device=device)
        self.lengths = torch.tensor([len(sequence) for sequence in sequences], device=device)
        self.starts = self.lengths.cumsum(0) - self.lengths

    def predict(self, model: LstmProbe, batch: Tensor | slice = slice(None)) -> Tensor:
        """What `model` returns for those words, but faster: most are one token, which needs no recurrent product."""
        starts, lengths = self.starts[batch], self.lengths[batch]
        input_weights, hidden_weights, *biases = model.lstm.parameters()
        hidden, cell = torch.zeros((2, len(starts), model.lstm.hidden_size), device=starts.device)
        active = [(lengths > step).nonzero()[:, 0] for step in range(int(lengths.max()))]  # The words at each step.
        tokens = self.tokens[torch.cat([starts[rows] + step for step, rows in enumerate(active)])]
        inputs = F.linear(tokens, input_weights, biases[0] + biases[1]).float().split([len(rows) for rows in active])
        for step, (rows, gates) in enumerate(zip(active, inputs, strict=True)):
            if step:
                gates = gates + F.linear(hidden[rows], hidden_weights)
            input_gate, forget_gate, candidate, output_gate = gates.chunk(4, dim=1)
            state = input_gate.sigmoid() * candidate.tanh()
            if step:
                state = state + forget_gate.sigmoid() * cell[rows]
            hidden = hidden.index_copy(0, rows, output_gate.sigmoid() * state.tanh())
            cell = cell.index_copy(0, rows, state)
        predicted: Tensor = model.linear(hidden)
        return predicted
