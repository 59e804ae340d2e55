"""The vision towers of SigLIP and CLIP.

Both end with one query that attends to the grid of cells. A region's vector comes from that same step, with the
logarithm of the share of each cell that its box covers added to the attention logits. The box of the whole photo adds
nothing, and so gives the model's own output.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import torch
from PIL import Image
from torch import Tensor
from transformers import CLIPVisionModelWithProjection, SiglipVisionModel
from transformers.utils.constants import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from indexer.towers.encoder import Encoder
from indexer.towers.patches import PatchEmbedding
from indexer.towers.precision import Precision

_LEAST_SHARE = 1e-6
_FLOAT_LAYERS = 1  # The first layer loses the most in 8 bits.


class SiglipTower:
    NETWORK = SiglipVisionModel
    PREPROCESSING: ClassVar = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3, "resample": Image.Resampling.BILINEAR}

    @staticmethod
    def vision_config(config: Any) -> Any:
        return config.vision_config

    def __init__(self, network: Any, mean: Sequence[float], deviation: Sequence[float], precision: Precision) -> None:
        vision = getattr(network, "vision_model", network)  # Early versions of transformers 5 nest it.
        self.width: int = vision.config.hidden_size
        self._patches = PatchEmbedding(vision.embeddings, mean, deviation, precision.dtype)
        self._encoder = _encoder(vision.encoder.layers, precision, self._patches.tokens)
        head = vision.head
        self._norm, self._attention = vision.post_layernorm, head.attention
        weights, biases = head.attention.in_proj_weight.chunk(3), head.attention.in_proj_bias.chunk(3)
        self._query = head.probe[0, 0] @ weights[0].T + biases[0]
        self._key_weight, self._value_weight, self._value_bias = weights[1], weights[2], biases[2]
        self._feed_forward = torch.nn.Sequential(head.layernorm, head.mlp)

    def encode(self, pixels: Tensor) -> Tensor:
        """(photos, side, side, 3) bytes to (photos, cells, width) states."""
        states: Tensor = self._norm(self._encoder(self._patches(pixels)))
        return states

    def pool(self, states: Tensor, boxes: Tensor) -> Tensor:
        """One photo's states and its (boxes, 4) shares to (boxes, width) vectors."""
        values = torch.addmm(self._value_bias, states, self._value_weight.T)
        shares = covered_shares(boxes, math.isqrt(len(states)))
        attended = attend(self._query, self._key_weight, states, values, shares, self._attention.num_heads)
        pooled: Tensor = self._attention.out_proj(attended)
        return pooled.add_(self._feed_forward(pooled))


class ClipTower:
    """CLIP has no pooling head. Its query is the class token's in the last layer."""

    NETWORK = CLIPVisionModelWithProjection
    PREPROCESSING: ClassVar = {
        "image_mean": OPENAI_CLIP_MEAN,
        "image_std": OPENAI_CLIP_STD,
        "resample": Image.Resampling.BICUBIC,
    }

    @staticmethod
    def vision_config(config: Any) -> Any:
        config.vision_config.projection_dim = config.projection_dim  # Only the outer one is sure to be set.
        return config.vision_config

    def __init__(self, network: Any, mean: Sequence[float], deviation: Sequence[float], precision: Precision) -> None:
        vision = network.vision_model
        self.width: int = network.visual_projection.out_features
        *layers, self._last = vision.encoder.layers
        self._patches = PatchEmbedding(vision.embeddings, mean, deviation, precision.dtype)
        self._encoder = _encoder(layers, precision, self._patches.tokens)
        self._first_norm = vision.pre_layrnorm
        self._projection = torch.nn.Sequential(vision.post_layernorm, network.visual_projection)

    def encode(self, pixels: Tensor) -> Tensor:
        """(photos, side, side, 3) bytes to the (photos, 1 + cells, width) states that enter the last layer."""
        return self._encoder(self._first_norm(self._patches(pixels)))

    def pool(self, states: Tensor, boxes: Tensor) -> Tensor:
        """The class token stands for the whole photo, so a box covers as much of it as of the photo."""
        attention, normalised = self._last.self_attn, self._last.layer_norm1(states)
        shares = covered_shares(boxes, math.isqrt(len(states) - 1))
        shares = torch.cat([shares.mean(dim=1, keepdim=True), shares], dim=1)
        query, values = attention.q_proj(normalised[0]), attention.v_proj(normalised)
        attended = attend(query, attention.k_proj.weight, normalised, values, shares, attention.num_heads)
        pooled = states[0] + attention.out_proj(attended)
        projected: Tensor = self._projection(pooled + self._last.mlp(self._last.layer_norm2(pooled)))
        return projected


def _encoder(layers: Sequence[Any], precision: Precision, tokens: int) -> Encoder:
    in_float = replace(precision, int8=False)
    return Encoder(layers, [in_float if row < _FLOAT_LAYERS else precision for row in range(len(layers))], tokens)


def covered_shares(boxes: Tensor, side: int) -> Tensor:
    """(boxes, side * side): how much of each cell of the grid, row by row, each box covers."""
    starts = torch.arange(side, device=boxes.device)
    edges = (boxes[:, :, None] * side - starts).clamp(0, 1)
    across, down = (edges[:, 2:] - edges[:, :2]).clamp(min=0).unbind(dim=1)
    return (down[:, :, None] * across[:, None, :]).flatten(1)


def attend(query: Tensor, key_weight: Tensor, states: Tensor, values: Tensor, shares: Tensor, heads: int) -> Tensor:
    """One (width,) query over (tokens, width) states, once for each row of the (boxes, tokens) shares.

    With a single query no keys are needed: it is multiplied into their weights, and their bias cancels in the softmax.
    """
    queries = query.view(heads, 1, -1) * (len(query) // heads) ** -0.5
    logits = queries @ key_weight.unflatten(0, (heads, -1)) @ states.T  # (heads, 1, tokens)
    weights = (logits + shares.clamp(min=_LEAST_SHARE).log()).softmax(dim=-1)  # (heads, boxes, tokens)
    return (weights @ values.unflatten(1, (heads, -1)).transpose(0, 1)).transpose(0, 1).flatten(1)
