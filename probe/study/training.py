"""Training the method's probe quickly, since a study trains about a hundred of them."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from probe.encoders.torch_network import has_bfloat16
from probe.training.fitting import Fitted, Schedule, fit
from probe.training.losses import LOSSES
from probe.training.lstm import LstmProbe
from store.records import Floats


class Words:
    """All the words' token vectors in one tensor, so that a batch needs no packing."""

    def __init__(self, sequences: Sequence[Floats], device: str = "cpu") -> None:
        self.tokens = torch.as_tensor(np.concatenate(sequences), device=device)
        self.lengths = torch.tensor([len(sequence) for sequence in sequences], device=device)
        self.starts = self.lengths.cumsum(0) - self.lengths

    def predict(self, model: LstmProbe, batch: Tensor | slice = slice(None)) -> Tensor:
        """What `model` itself returns. Most words are one token, which needs no recurrent product."""
        starts, lengths, lstm = self.starts[batch], self.lengths[batch], model.lstm
        into, across, *biases = lstm.parameters()
        hidden, cell = torch.zeros((2, len(starts), lstm.hidden_size), device=starts.device)
        reading = [(lengths > step).nonzero()[:, 0] for step in range(int(lengths.max()))]
        tokens = self.tokens[torch.cat([starts[rows] + step for step, rows in enumerate(reading)])]
        inputs = F.linear(tokens, into, biases[0] + biases[1]).float().split([len(rows) for rows in reading])
        for step, (rows, gates) in enumerate(zip(reading, inputs, strict=True)):
            if step:
                gates = gates + F.linear(hidden[rows], across)
            admit, keep, new, emit = gates.chunk(4, dim=1)
            state = admit.sigmoid() * new.tanh()
            if step:
                state = state + keep.sigmoid() * cell[rows]
            hidden, cell = hidden.index_copy(0, rows, emit.sigmoid() * state.tanh()), cell.index_copy(0, rows, state)
        predicted: Tensor = model.linear(hidden)
        return predicted


def train_probe(
    words: Words,
    features: np.ndarray,
    schedule: Schedule,
    loss: str,
    validate: Callable[[LstmProbe], float] | None,
    half: bool,
) -> tuple[LstmProbe, Fitted]:
    """`half` runs the probe's products in bfloat16 while it trains. Weights, loss and tests stay in float32."""
    device = words.tokens.device
    torch.manual_seed(schedule.seed)
    model = LstmProbe(words.tokens.shape[1], features.shape[1]).to(device)
    targets = torch.as_tensor(features, device=device)
    half = half and has_bfloat16(device.type)

    def loss_of(batch: Tensor) -> Tensor:
        with torch.autocast(device.type, torch.bfloat16, enabled=half):
            predicted = words.predict(model, batch)
        return LOSSES[loss](predicted.float(), targets[batch].float())

    return model, fit(model, loss_of, len(features), schedule, (lambda: validate(model)) if validate else None)
