"""A language branch taken from a local checkpoint, by renaming its weights to BERT's."""

import pickle
import re
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from probe.encoders import DEFAULT_ENCODER
from probe.encoders.branches.key_mapping import KeyMapping, read_mapping
from probe.encoders.torch_network import HiddenStates, TorchNetwork, load_tokenizer
from probe.encoders.transformer import TransformerEncoder
from store.errors import InvalidInputError, NotFoundError, UnavailableError
from store.machine.hub import model_folder

VILBERT = {"bert.embeddings.": "embeddings.", "bert.encoder.layer.": "encoder.layer."}
VL_BERT = {
    "vlbert.word_embeddings.": "embeddings.word_embeddings.",
    "vlbert.position_embeddings.": "embeddings.position_embeddings.",
    "vlbert.token_type_embeddings.": "embeddings.token_type_embeddings.",
    "vlbert.embedding_LayerNorm.": "embeddings.LayerNorm.",
    "vlbert.encoder.layer.": "encoder.layer.",
}
_WRAPPERS = ("state_dict", "model_state_dict", "model")
_OLD_NAMES = {".gamma": ".weight", ".beta": ".bias"}
# Each size in BERT's configuration, and the weight and axis that show it.
_SIZES = {
    "vocab_size": ("embeddings.word_embeddings.weight", 0),
    "hidden_size": ("embeddings.word_embeddings.weight", 1),
    "max_position_embeddings": ("embeddings.position_embeddings.weight", 0),
    "type_vocab_size": ("embeddings.token_type_embeddings.weight", 0),
    "intermediate_size": ("encoder.layer.0.intermediate.dense.weight", 0),
}


def load_mapped(path: str, device: str = "cpu", half: bool = False) -> TransformerEncoder:
    return load_mapping(read_mapping(Path(path)), device, half)


def load_vilbert(checkpoint: str, device: str = "cpu", half: bool = False) -> TransformerEncoder:
    return load_mapping(KeyMapping(checkpoint=checkpoint, keys=VILBERT, base=DEFAULT_ENCODER), device, half)


def load_vl_bert(checkpoint: str, device: str = "cpu", half: bool = False) -> TransformerEncoder:
    return load_mapping(KeyMapping(checkpoint=checkpoint, keys=VL_BERT, base=DEFAULT_ENCODER), device, half)


def load_mapping(mapping: KeyMapping, device: str = "cpu", half: bool = False) -> TransformerEncoder:
    """Every weight must come from the checkpoint: one left at random would spoil a study without a sign."""
    found = _read_checkpoint(Path(mapping.checkpoint))
    weights = {name: tensor for key, tensor in found.items() if (name := _renamed(key, mapping.keys))}
    try:
        base = transformers.AutoConfig.from_pretrained(model_folder(mapping.base))
        tokenizer = load_tokenizer(mapping.base)
    except (OSError, ValueError) as error:
        raise UnavailableError(f"The base model '{mapping.base}' cannot be loaded: {error}") from error
    missing = [name for name, _ in _SIZES.values() if name not in weights]
    if not missing:
        model = transformers.BertModel(_config(weights, base), add_pooling_layer=False)
        wanted = model.state_dict()
        missing = [name for name in wanted if name not in weights or weights[name].shape != wanted[name].shape]
    if missing:
        raise InvalidInputError(
            f"The key mapping finds no weight of the right shape in {mapping.checkpoint} for BERT's {missing[0]}. "
            f"The checkpoint's names begin: {', '.join(list(found)[:3])}. Give your own mapping with mapped:FILE.toml."
        )
    if len(tokenizer) > model.config.vocab_size:
        raise InvalidInputError(f"{mapping.checkpoint} has fewer tokens than '{mapping.base}'. Name another base.")
    model.load_state_dict({name: weights[name] for name in wanted})
    max_tokens = model.config.max_position_embeddings
    network = TorchNetwork(HiddenStates(model), tokenizer, max_tokens, mapping.grounded, device, half)
    return TransformerEncoder(mapping.checkpoint, network)


def _config(weights: dict[str, Tensor], base: Any) -> Any:
    sizes = {size: weights[name].shape[axis] for size, (name, axis) in _SIZES.items()}
    layers = 1 + max(int(match[1]) for name in weights if (match := re.match(r"encoder\.layer\.(\d+)\.", name)))
    heads = max(1, base.num_attention_heads * sizes["hidden_size"] // base.hidden_size)
    return transformers.BertConfig(num_hidden_layers=layers, num_attention_heads=heads, **sizes)


def _renamed(key: str, prefixes: dict[str, str]) -> str | None:
    for old, new in _OLD_NAMES.items():
        key = key.removesuffix(old) + new if key.endswith(old) else key
    for prefix in sorted(prefixes, key=len, reverse=True):
        # Training on several GPUs puts "module." before every name.
        for name in (key, key.removeprefix("module.")):
            if name.startswith(prefix):
                return prefixes[prefix] + name.removeprefix(prefix)
    return None


def _read_checkpoint(path: Path) -> dict[str, Tensor]:
    if not path.is_file():
        raise NotFoundError(f"There is no checkpoint at {path}.")
    try:
        is_safetensors = path.suffix.lower() == ".safetensors"
        content = load_file(path) if is_safetensors else torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, SafetensorError, RuntimeError, EOFError, KeyError, IndexError) as error:
        raise InvalidInputError(
            f"{path} is damaged, or holds objects besides weights, which are not loaded because they can run code. "
            "Save its state_dict alone, as safetensors."
        ) from error
    if not isinstance(content, dict):
        raise InvalidInputError(f"{path} holds no named weights. Save the model's state_dict.")
    weights: Any = next((content[key] for key in _WRAPPERS if isinstance(content.get(key), dict)), content)
    return {str(key): value for key, value in weights.items() if isinstance(value, Tensor)}
