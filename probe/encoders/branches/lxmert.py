"""LXMERT's language branch: the layers before the first one that attends to a picture."""

from typing import Any

import torch
import transformers
from torch import Tensor, nn

from probe.encoders.torch_network import EARLY_LAYER, TorchNetwork, load_tokenizer
from probe.encoders.transformer import TransformerEncoder
from store.errors import InvalidInputError, UnavailableError
from store.machine.hub import model_folder


class LanguageBranch(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.embeddings, self.layers = model.embeddings, model.encoder.layer

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        states = [self.embeddings(ids, token_type_ids=torch.zeros_like(ids))]
        bias = (1 - mask[:, None, None, :].to(states[0].dtype)) * torch.finfo(states[0].dtype).min
        for layer in self.layers:
            states.append(layer(states[-1], bias)[0])
        return states[min(EARLY_LAYER, len(states) - 1)], states[-1]


def load_lxmert(name: str, device: str = "cpu", half: bool = False) -> TransformerEncoder:
    folder = model_folder(name)
    try:
        config = transformers.AutoConfig.from_pretrained(folder)
        if config.model_type != "lxmert":
            raise InvalidInputError(f"'{name}' is a {config.model_type} model. Name it without 'lxmert:'.")
        model = transformers.LxmertModel.from_pretrained(folder, dtype=torch.float32)
        tokenizer = load_tokenizer(name)
    except (OSError, ValueError) as error:
        raise UnavailableError(f"The text encoder '{name}' cannot be loaded: {error}") from error
    network = TorchNetwork(LanguageBranch(model), tokenizer, config.max_position_embeddings, True, device, half)
    return TransformerEncoder(f"lxmert:{name}", network)
