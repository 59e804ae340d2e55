"""From pixels to the tokens that enter an encoder."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from indexer.towers.linear import Linear


class PatchEmbedding:
    """The first convolution as one product, with the pixels' normalisation in its weights."""

    def __init__(self, embeddings: Any, mean: Sequence[float], deviation: Sequence[float], dtype: torch.dtype) -> None:
        kernel, bias = embeddings.patch_embedding.weight, embeddings.patch_embedding.bias
        self._positions: Tensor = embeddings.position_embedding.weight
        self._class_token: Tensor | None = getattr(embeddings, "class_embedding", None)
        self._side: int = kernel.shape[-1]
        self._mean = 255 * kernel.new_tensor(mean).repeat(self._side**2)
        self.tokens = len(self._positions)
        weight = (kernel.permute(0, 2, 3, 1) / (255 * kernel.new_tensor(deviation))).flatten(1)
        self._linear = Linear(weight, kernel.new_zeros(len(kernel)) if bias is None else bias, dtype, self.tokens)

    def __call__(self, pixels: Tensor) -> Tensor:
        """(photos, side, side, 3) bytes to (photos, tokens, width): any class token, then the cells row by row."""
        tiles = pixels.unfold(1, self._side, self._side).unfold(2, self._side, self._side).permute(0, 1, 2, 4, 5, 3)
        tokens = self._linear(tiles.flatten(3).flatten(1, 2).float().sub_(self._mean)).float()
        if self._class_token is not None:
            tokens = torch.cat([self._class_token.expand(len(pixels), 1, -1), tokens], dim=1)
        return tokens + self._positions
