"""Hugging Face text models in PyTorch: the reference runtime, and the one for training and for GPUs."""

import contextlib
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer
from torch import Tensor, nn

from store.errors import InvalidInputError, UnavailableError
from store.machine.devices import torch_device_name
from store.machine.hub import model_folder
from store.records import Floats, Ids

EARLY_LAYER = 2
_MAX_TOKENS = 512
# The language branch alone, for models that have others.
_BRANCHES = {"owlvit": "OwlViTTextModel", "clip": "CLIPTextModel"}
_GROUNDED = {"owlvit", "owlvit_text_model", "clip", "clip_text_model"}


def torch_device(name: str) -> str:
    return torch_device_name(name, torch)


class HiddenStates(nn.Module):
    """(ids, mask) to the early and the last layer's vectors."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        output = self.model(input_ids=ids, attention_mask=mask, output_hidden_states=True)
        return output.hidden_states[min(EARLY_LAYER, len(output.hidden_states) - 1)], output.last_hidden_state


class TorchNetwork:
    """`half` asks for bfloat16 where the hardware has it. `module` maps (ids, mask) as HiddenStates does."""

    def __init__(
        self,
        module: nn.Module,
        tokenizer: Any,
        max_tokens: int,
        grounded: bool,
        device: str = "cpu",
        half: bool = False,
    ) -> None:
        self._device = torch_device(device)
        self.module = module.to(self._device).eval().requires_grad_(False)
        self.tokenizer = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self.mask_id: int | None = tokenizer.mask_token_id
        self.max_tokens, self.grounded = min(max_tokens, tokenizer.model_max_length), grounded
        if half and has_bfloat16(self._device):
            self.module.to(torch.bfloat16)
        ones = torch.ones((1, 3), dtype=torch.int64).numpy()
        self.width: int = self(ones, ones)[1].shape[-1]

    @classmethod
    def load(cls, name: str, device: str = "cpu", half: bool = False, layers: int | None = None) -> "TorchNetwork":
        """`layers` keeps only that many of the lowest."""
        try:
            folder = str(model_folder(name))
            tokenizer, config = load_tokenizer(name), transformers.AutoConfig.from_pretrained(folder)
            text_config = getattr(config, "text_config", config)
            if layers:
                text_config.num_hidden_layers = min(layers, text_config.num_hidden_layers)
            model = _load_weights(_model_class(config), folder, text_config)
        except (OSError, ValueError) as error:
            raise UnavailableError(f"The text encoder '{name}' cannot be loaded: {error}") from error
        with contextlib.suppress(AttributeError):
            model.config.use_cache = False
        positions = getattr(text_config, "max_position_embeddings", _MAX_TOKENS)
        # RoBERTa's positions start after its padding id.
        max_tokens = min(positions - (2 if "roberta" in config.model_type else 0), _MAX_TOKENS)
        try:
            return cls(HiddenStates(model), tokenizer, max_tokens, config.model_type in _GROUNDED, device, half)
        except (TypeError, ValueError, AttributeError, AssertionError) as error:
            raise InvalidInputError(f"'{name}' does not run as a text encoder: {error}") from error

    @torch.inference_mode()
    def __call__(self, ids: Ids, mask: Ids) -> tuple[Floats, Floats]:
        early, last = self.module(torch.as_tensor(ids, device=self._device), torch.as_tensor(mask, device=self._device))
        return early.float().cpu().numpy(), last.float().cpu().numpy()


def load_tokenizer(name: str) -> Any:
    tokenizer = transformers.AutoTokenizer.from_pretrained(model_folder(name))
    if not getattr(tokenizer, "is_fast", False):
        raise InvalidInputError(f"'{name}' has no fast tokenizer, which is needed to find a word's tokens.")
    return tokenizer


def _load_weights(model_class: Any, name: str, config: Any) -> Any:
    """Unused weights are expected, since we take one branch. Missing ones would be silently random."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        model, loaded = model_class.from_pretrained(name, config=config, dtype=torch.float32, output_loading_info=True)
    finally:
        transformers.logging.set_verbosity(verbosity)
    if missing := sorted(key for key in loaded["missing_keys"] if "pooler" not in key):
        raise ValueError(f"it has no weights for {missing[0]} and {len(missing) - 1} more")
    return model


def _model_class(config: Any) -> Any:
    if config.model_type in _BRANCHES:
        return getattr(transformers, _BRANCHES[config.model_type])
    is_t5 = config.model_type.endswith("t5")
    return transformers.AutoModelForTextEncoding if is_t5 else transformers.AutoModel


def has_bfloat16(device: str) -> bool:
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())
