"""SigLIP's text tower as an encoder of words in context. The vision tower is never loaded."""

import json
from typing import Any

import torch
import transformers
from tokenizers import normalizers
from torch import Tensor, nn

from probe.encoders.torch_network import EARLY_LAYER, TorchNetwork, load_tokenizer
from probe.encoders.transformer import TransformerEncoder
from store.errors import UnavailableError
from store.machine.hub import model_folder

_TOWERS = {"siglip": "SiglipTextModel", "siglip2": "Siglip2TextModel"}


class PaddedTower(nn.Module):
    """SigLIP was trained on texts padded to its full length, with no attention mask, and relies on reading the pads."""

    def __init__(self, model: Any, pad_id: int) -> None:
        super().__init__()
        self.model, self._pad_id, self.length = model, pad_id, model.config.max_position_embeddings

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Both results are (texts, tokens, width), without the pads that were added here."""
        tokens = ids.shape[1]
        padded = ids.new_full((len(ids), self.length), self._pad_id)
        padded[:, :tokens] = torch.where(mask.bool(), ids, self._pad_id)
        output = self.model(input_ids=padded, output_hidden_states=True)
        early = output.hidden_states[min(EARLY_LAYER, len(output.hidden_states) - 1)]
        return early[:, :tokens], output.last_hidden_state[:, :tokens]


def is_siglip(name: str) -> bool:
    return _tower_class(name) is not None


def load_siglip(name: str, device: str = "cpu", half: bool = False, layers: int | None = None) -> TransformerEncoder:
    """`layers` keeps only that many of the lowest."""
    folder = str(model_folder(name))
    try:
        tokenizer = load_tokenizer(folder)
        config = transformers.AutoConfig.from_pretrained(folder).get_text_config()
        config.num_hidden_layers = min(layers or config.num_hidden_layers, config.num_hidden_layers)
        model, loaded = _tower_class(name).from_pretrained(
            folder, config=config, dtype=torch.float32, output_loading_info=True
        )
    except (OSError, ValueError) as error:
        raise UnavailableError(f"The text encoder '{name}' cannot be loaded: {error}") from error
    if missing := sorted(loaded["missing_keys"]):
        raise UnavailableError(f"The text encoder '{name}' cannot be loaded: it has no weights for {missing[0]}.")
    # It was trained on lower case. The tokenizer changes the case, so that spans still fit the caption as written.
    backend = tokenizer.backend_tokenizer
    backend.normalizer = normalizers.Sequence([normalizers.Lowercase(), *filter(None, [backend.normalizer])])
    tower = PaddedTower(model, tokenizer.pad_token_id)
    network = TorchNetwork(tower, tokenizer, tower.length, True, device, half)
    network.mask_id = None  # Its tokenizer may list one, but the tower never saw it.
    return TransformerEncoder(name, network)


def _tower_class(name: str) -> Any:
    try:
        model_type = json.loads((model_folder(name) / "config.json").read_bytes())["model_type"]
    except (OSError, ValueError, KeyError):
        return None
    tower = _TOWERS.get(model_type.removesuffix("_text_model"))
    return getattr(transformers, tower) if tower else None
