"""What a text tower offers on any runtime."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from probe.encoders.image_text.tokens import Window
from store.records import Floats, Ids


@dataclass(frozen=True)
class TowerShape:
    kind: str
    layers: int
    heads: int
    width: int
    length: int
    epsilon: float
    activation: str

    @classmethod
    def read(cls, folder: Path) -> "TowerShape":
        """A configuration leaves out what has the default value of its kind."""
        config = json.loads((folder / "config.json").read_bytes())
        text, is_clip = config.get("text_config") or {}, config["model_type"] == "clip"
        return cls(
            config["model_type"],
            text.get("num_hidden_layers", 12),
            text.get("num_attention_heads", 8 if is_clip else 12),
            text.get("hidden_size", 512 if is_clip else 768),
            text.get("max_position_embeddings", 77 if is_clip else 64),
            text.get("layer_norm_eps", 1e-5 if is_clip else 1e-6),
            text.get("hidden_act", "quick_gelu" if is_clip else "gelu_pytorch_tanh"),
        )

    @property
    def state_layers(self) -> tuple[int, int]:
        """The layers whose states are kept: the early one holds mostly the word, the late one the word in context."""
        return self.layers // 4, 2 * self.layers // 3

    def padded(self, windows: Sequence[Window], pad: int) -> Ids:
        """To the full length: SigLIP attends to its padding, and gives another vector without it."""
        return np.array([window.ids + (pad,) * (self.length - len(window.ids)) for window in windows], np.int64)


class TowerNetwork(Protocol):
    def __call__(self, windows: Sequence[Window]) -> tuple[Iterable[Floats], Iterable[Floats], Iterable[Floats]]:
        """Each text's vector, and its wanted tokens' early and late states, which are (tokens, width)."""
