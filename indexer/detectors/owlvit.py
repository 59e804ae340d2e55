"""OWL-ViT, prompted with a vocabulary. A region's feature is its token as it enters the class head."""

import hashlib
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from safetensors.torch import load, save_file
from torch import Tensor
from torchvision.ops import box_convert
from transformers import AutoTokenizer, OwlViTForObjectDetection

from indexer.detectors.base import DetectorOptions, Prepared
from indexer.detectors.owlvit_choice import Candidates, chosen
from indexer.detectors.owlvit_merging import shipped_mergers
from indexer.detectors.owlvit_vision import VisionTower
from indexer.pictures import Picture
from indexer.towers.linear import Linear
from indexer.towers.loading import LOADING_ERRORS, load_config, load_network
from indexer.towers.precision import Precision
from indexer.vocabulary import DEFAULT_VOCABULARY, read_vocabulary
from store import FeatureSpace, Regions
from store.errors import InvalidInputError, UnavailableError
from store.machine.cache import cached
from store.machine.hub import model_folder, revision_of

DEFAULT_WEIGHTS = "google/owlvit-base-patch32"
_PROMPTS = "prompts.safetensors"


class OwlVit:
    def __init__(self, options: DetectorOptions, device: torch.device) -> None:
        weights = options.weights or DEFAULT_WEIGHTS
        self._device, self._regions = device, options.regions_in_a_pass
        self._names = list(dict.fromkeys(options.vocabulary or read_vocabulary(DEFAULT_VOCABULARY)))
        folder = model_folder(weights)
        try:
            if (kind := load_config(folder).model_type) != "owlvit":
                raise InvalidInputError(
                    f"The detector owlvit needs OWL-ViT weights, but '{weights}' is of the type {kind}."
                )
            model = load_network(OwlViTForObjectDetection, folder)
            tokenizer = AutoTokenizer.from_pretrained(folder)
            model.to(device)
            revision, precision = revision_of(weights, folder), Precision.choose(device, options.precision)
            self.tower = VisionTower(model, precision, shipped_mergers(revision) if precision.int8 else {})
        except LOADING_ERRORS as error:
            raise UnavailableError(f"The OWL-ViT weights '{weights}' cannot be loaded: {error}") from error
        identity = revision if Path(weights).is_dir() else weights  # As in released collections.
        self._prompts = _cached_prompts(model, tokenizer, self._names, revision)
        self._class_head, self._box_bias = model.class_head, model.box_bias
        self._box_layers = [_packed(layer, model) for layer in (model.box_head.dense0, model.box_head.dense1)]
        self._box_output, self._class_embedding = model.box_head.dense2, _packed(model.class_head.dense0, model)
        vision = model.config.vision_config
        self.longest_input_side: int = vision.image_size
        self.batch_size = 16 if device.type == "cuda" else 1
        self.in_lanes = device.type == "cpu"
        self.space = FeatureSpace("owlvit", identity, f"{vision.image_size} px square", vision.hidden_size)

    def prepare(self, picture: Picture) -> Prepared:
        square = picture.image.resize((self.longest_input_side,) * 2, Image.Resampling.BICUBIC)
        return Prepared(torch.from_numpy(np.array(square)), picture.width, picture.height)

    @torch.inference_mode()
    def candidates(self, batch: Sequence[Prepared]) -> list[Candidates]:
        pixels = torch.stack([photo.pixels for photo in batch]).to(self._device)
        found = self.tower(pixels, merging=not any(photo.tile for photo in batch))
        return [self._with_heads(tokens, cells) for tokens, cells in found]

    def _with_heads(self, tokens: Tensor, cells: Tensor) -> Candidates:
        hidden, head = F.gelu(self._box_layers[1](F.gelu(self._box_layers[0](tokens)))), self._class_head
        boxes = box_convert((self._box_output(hidden) + self._box_bias[cells]).sigmoid(), "cxcywh", "xyxy").clamp(0, 1)
        cosines, names = (F.normalize(self._class_embedding(tokens), dim=-1) @ self._prompts.T).max(dim=-1)
        logits = (cosines + head.logit_shift(tokens)[:, 0]) * (F.elu(head.logit_scale(tokens)[:, 0]) + 1)
        return Candidates(tokens, cells, boxes, logits, names, math.isqrt(len(self._box_bias)))

    @torch.inference_mode()
    def detect(self, batch: Sequence[Prepared]) -> list[Regions]:
        return list(map(self._select, batch, self.candidates(batch)))

    def _select(self, photo: Prepared, found: Candidates) -> Regions:
        kept = chosen(found, self._regions)
        return Regions(
            boxes=(found.boxes[kept] * found.boxes.new_tensor([photo.width, photo.height] * 2)).cpu().numpy(),
            confidences=found.logits[kept].sigmoid().cpu().numpy(),
            labels=tuple(self._names[name] for name in found.names[kept].tolist()),
            features=found.tokens[kept].half().cpu().numpy(),
        )


def _packed(layer: Any, model: Any) -> Linear:
    return Linear(layer.weight, layer.bias, torch.float32, rows=len(model.box_bias))


def _cached_prompts(model: Any, tokenizer: Any, names: list[str], revision: str) -> Tensor:
    """Reading a vocabulary takes as long as detecting thirty photos."""
    prompts = cached(
        f"prompts/{hashlib.sha256(repr((revision, names)).encode()).hexdigest()[:20]}",
        fill=lambda folder: save_file({"prompts": _embed_prompts(model, tokenizer, names).cpu()}, folder / _PROMPTS),
        read=lambda folder: load((folder / _PROMPTS).read_bytes())["prompts"],
    )
    return prompts.to(model.device)


def _embed_prompts(model: Any, tokenizer: Any, names: list[str]) -> Tensor:
    longest = model.config.text_config.max_position_embeddings
    embedded = []
    for start in range(0, len(names), 128):
        prompts = [f"a photo of a {name}" for name in names[start : start + 128]]
        inputs = tokenizer(prompts, padding=True, truncation=True, max_length=longest, return_tensors="pt")
        inputs = {name: inputs[name].to(model.device) for name in ("input_ids", "attention_mask")}
        embedded.append(model.owlvit.text_projection(model.owlvit.text_model(**inputs).pooler_output))
    return F.normalize(torch.cat(embedded), dim=-1)
