"""OWL-ViT's vision tower, with its weights rearranged for inference."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.utils.constants import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from indexer.towers.blocks import Block, PatchEmbedding

PIXEL_MEAN, PIXEL_DEVIATION = torch.tensor(OPENAI_CLIP_MEAN), torch.tensor(OPENAI_CLIP_STD)


class VisionTower:
    """Gives what `OwlViTForObjectDetection.image_embedder` gives, for RGB bytes of the model's own size."""

    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        vision = model.owlvit.vision_model
        self._positions: Tensor = vision.embeddings.position_embedding.weight
        self._class_token: Tensor = vision.embeddings.class_embedding
        rows = len(self._positions)
        self._patches = PatchEmbedding(
            vision.embeddings.patch_embedding, OPENAI_CLIP_MEAN, OPENAI_CLIP_STD, dtype, rows
        )
        self._blocks = [Block(layer, dtype, rows) for layer in vision.encoder.layers]
        self._norms: tuple[nn.Module, ...] = (vision.pre_layernorm, vision.post_layernorm, model.layer_norm)

    def __call__(self, pixels: Tensor) -> Tensor:
        """(photos, height, width, 3) bytes to (photos, boxes, width) tokens."""
        states = torch.cat([self._class_token.expand(len(pixels), 1, -1), self._patches(pixels)], dim=1)
        states = self._norms[0](states + self._positions)
        for block in self._blocks:
            states = block(states)
        states = self._norms[1](states)
        tokens: Tensor = self._norms[2](states[:, 1:] * states[:, :1])
        return tokens
