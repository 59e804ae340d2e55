"""OWL-ViT's class head, which scores a region's feature against a prompt's vector."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from probe.recipes.weights import Weights
from probe.training.linear import compact
from store.errors import UnavailableError
from store.machine.hub import model_folder
from store.records import Floats
from store.vectors import unit


@dataclass(frozen=True, eq=False)
class ClassHead(Weights):
    """`class_head` is (feature width, prompt width + 2). Its last two outputs are a region's shift and scale."""

    class_head: Floats
    class_head_bias: Floats

    @classmethod
    def of(cls, model: Any) -> Self:
        layers = (model.class_head.dense0, model.class_head.logit_shift, model.class_head.logit_scale)
        weights, biases = ([getattr(layer, part).numpy() for layer in layers] for part in ("weight", "bias"))
        return cls(compact(np.concatenate(weights).T), np.concatenate(biases))

    def __call__(self, features: Floats) -> tuple[Floats, Floats]:
        """Class embeddings and shifts. The detector's logit is a unit prompt's product with one, plus the other."""
        outputs = features @ self.class_head + self.class_head_bias
        shift, raw_scale = outputs[:, -2], outputs[:, -1]
        scale = np.where(raw_scale > 0, raw_scale + 1, np.exp(np.minimum(raw_scale, 0)))
        return unit(outputs[:, :-2]) * scale[:, None], shift * scale


def load_owlvit(name: str) -> Any:
    from transformers import OwlViTForObjectDetection

    try:
        return OwlViTForObjectDetection.from_pretrained(model_folder(name)).float().requires_grad_(False)
    except (OSError, ValueError) as error:
        raise UnavailableError(f"The OWL-ViT weights '{name}' cannot be loaded: {error}") from error
