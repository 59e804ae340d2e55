"""SigLIP's text tower, a step at a time."""

from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors import safe_open
from torch import Tensor

from probe.encoders.image_text.base import TowerShape
from probe.encoders.torch_network import has_bfloat16


class LayeredTower:
    """States are (texts, positions, width), and `pairs` have each position's key and value side by side."""

    def __init__(self, folder: Path) -> None:
        self.shape, file = TowerShape.read(folder), safe_open(folder / "model.safetensors", "pt")
        names = [name for name in file.keys() if name.startswith("text_model.")]  # noqa: SIM118  It is no mapping.
        self._weights = {name.removeprefix("text_model."): file.get_tensor(name) for name in names}
        self._products = torch.bfloat16 if has_bfloat16("cpu") else torch.float32

    def embedded(self, ids: Tensor) -> Tensor:
        tokens, positions = (self._weights[f"embeddings.{kind}_embedding.weight"] for kind in ("token", "position"))
        return tokens[ids] + positions

    def queries_and_pairs(self, states: Tensor, layer: int) -> tuple[Tensor, Tensor]:
        normed = self._norm(states, f"encoder.layers.{layer}.layer_norm1")
        queries, *pairs = (self._linear(normed, f"encoder.layers.{layer}.self_attn.{part}_proj") for part in "qkv")
        return queries, torch.cat(pairs, dim=-1)

    def advanced(self, states: Tensor, layer: int, queries: Tensor, pairs: Tensor) -> Tensor:
        """The next layer's states. The last layer gives only the pooled position's."""
        name, kept = f"encoder.layers.{layer}", slice(-1 if layer == self.shape.layers - 1 else 0, None)
        parts = (queries[:, kept], *pairs.to(queries.dtype).chunk(2, dim=-1))
        by_head = (each.unflatten(-1, (self.shape.heads, -1)).transpose(1, 2) for each in parts)
        attended = F.scaled_dot_product_attention(*by_head).transpose(1, 2).flatten(2)
        states = states[:, kept] + self._linear(attended, f"{name}.self_attn.out_proj")
        wide = F.gelu(self._linear(self._norm(states, f"{name}.layer_norm2"), f"{name}.mlp.fc1"), approximate="tanh")
        return states + self._linear(wide, f"{name}.mlp.fc2")

    def pooled(self, states: Tensor) -> Tensor:
        return F.normalize(self._linear(self._norm(states[:, -1], "final_layer_norm"), "head").float())

    def _linear(self, inputs: Tensor, name: str) -> Tensor:
        weight = self._weights[f"{name}.weight"] = self._weights[f"{name}.weight"].to(self._products)
        return F.linear(inputs.to(self._products), weight, self._weights[f"{name}.bias"].to(self._products))

    def _norm(self, inputs: Tensor, name: str) -> Tensor:
        scale = self._weights[f"{name}.weight"]
        return F.layer_norm(inputs, scale.shape, scale, self._weights[f"{name}.bias"], self.shape.epsilon)
