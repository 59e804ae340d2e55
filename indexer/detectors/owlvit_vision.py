"""OWL-ViT's vision tower, with its weights rearranged for inference."""

from dataclasses import replace
from typing import Any

from torch import Tensor, nn
from transformers.utils.constants import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from indexer.towers.encoder import Encoder
from indexer.towers.patches import PatchEmbedding
from indexer.towers.precision import Precision


class VisionTower:
    """Gives what `OwlViTForObjectDetection.image_embedder` gives, for RGB bytes of the model's own size."""

    def __init__(self, model: Any, precision: Precision) -> None:
        vision = model.owlvit.vision_model
        layers = vision.encoder.layers
        self._patches = PatchEmbedding(vision.embeddings, OPENAI_CLIP_MEAN, OPENAI_CLIP_STD, precision.dtype)
        first = replace(precision, float_narrowing=True)  # No other product loses as much in 8 bits.
        self._encoder = Encoder(layers, [first] + [precision] * (len(layers) - 1), self._patches.tokens)
        self._norms: tuple[nn.Module, ...] = (vision.pre_layernorm, vision.post_layernorm, model.layer_norm)

    def __call__(self, pixels: Tensor) -> Tensor:
        """(photos, height, width, 3) bytes to (photos, boxes, width) tokens."""
        states = self._norms[1](self._encoder(self._norms[0](self._patches(pixels))))
        tokens: Tensor = self._norms[2](states[:, 1:] * states[:, :1])
        return tokens
