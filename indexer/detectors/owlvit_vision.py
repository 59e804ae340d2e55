"""OWL-ViT's vision tower, with its weights rearranged for inference."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from torch import Tensor, nn
from transformers.utils.constants import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from indexer.detectors.owlvit_merging import Merger, Tokens
from indexer.towers.encoder import Encoder
from indexer.towers.patches import PatchEmbedding
from indexer.towers.precision import Precision


class VisionTower:
    """Without `mergers`, it gives what `OwlViTForObjectDetection.image_embedder` gives, for RGB bytes of its size."""

    def __init__(self, model: Any, precision: Precision, mergers: Mapping[int, Merger]) -> None:
        vision = model.owlvit.vision_model
        layers = vision.encoder.layers
        self._patches = PatchEmbedding(vision.embeddings, OPENAI_CLIP_MEAN, OPENAI_CLIP_STD, precision.dtype)
        first = replace(precision, float_narrowing=True)  # No other product loses as much in 8 bits.
        self.encoder = Encoder(layers, [first] + [precision] * (len(layers) - 1), self._patches.tokens)
        self._norms: tuple[nn.Module, ...] = (vision.pre_layernorm, vision.post_layernorm, model.layer_norm)
        self.mergers = mergers

    def __call__(self, pixels: Tensor, merging: bool) -> list[tuple[Tensor, Tensor]]:
        """From (photos, height, width, 3) bytes, each photo's (boxes, width) tokens and their cells."""
        states, in_full = self.entering(pixels), min(self.mergers if merging else (), default=len(self.encoder.layers))
        for layer in self.encoder.layers[:in_full]:
            layer.update(states)
        return [self._finished(Tokens.unmerged(own), in_full) for own in states]

    def entering(self, pixels: Tensor) -> Tensor:
        """The states that the first layer gets."""
        return self.encoder.rotate(self._norms[0](self._patches(pixels)))

    def _finished(self, tokens: Tokens, start: int) -> tuple[Tensor, Tensor]:
        for number, layer in enumerate(self.encoder.layers[start:], start):
            if number in self.mergers:
                tokens = self.mergers[number](tokens)
            layer.update(tokens.states[None], tokens.sizes.log())
        states = self._norms[1](self.encoder.rotate(tokens.states[: 1 + len(tokens.cells)]))
        return self._norms[2](states[1:] * states[:1]), tokens.cells
