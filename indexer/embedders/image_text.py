"""A SigLIP or CLIP model as an embedder. One pass over the photo gives its vector and those of all its regions."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from indexer.embedders.towers import ClipTower, SiglipTower
from indexer.pictures import Picture
from indexer.towers.loading import LOADING_ERRORS, load_config, load_network
from indexer.towers.precision import Precision
from store.errors import InvalidInputError, UnavailableError
from store.machine.hub import model_folder, revision_of
from store.records import Embedding, EmbeddingSpace, Floats

# By the model_type of config.json. To add a family, write its tower and add a line.
TOWERS: dict[str, type[SiglipTower | ClipTower]] = {"siglip": SiglipTower, "clip": ClipTower}


class ImageTextEmbedder:
    def __init__(self, model: str, revision: str | None, precision: str, device: torch.device) -> None:
        folder = model_folder(model, revision)
        try:
            config = load_config(folder)
            if config.model_type not in TOWERS:
                raise InvalidInputError(
                    f"The embedder must be a SigLIP or CLIP model with a fixed input size, "
                    f"but '{model}' is of the type {config.model_type}."
                )
            tower = TOWERS[config.model_type]
            settings: dict[str, Any] = tower.PREPROCESSING | _preprocessing(folder)
            network = load_network(tower.NETWORK, folder, config=tower.vision_config(config)).to(device)
            mean, deviation = settings["image_mean"], settings["image_std"]
            self._tower = tower(network, mean, deviation, Precision.choose(device, precision))
        except LOADING_ERRORS as error:
            raise UnavailableError(f"The embedder '{model}' cannot be loaded: {error}") from error
        self._device, self._resampling = device, Image.Resampling(settings["resample"])
        self.longest_input_side: int = config.vision_config.image_size
        self.batch_size = 32 if device.type == "cuda" else 1
        self.in_lanes = device.type == "cpu"
        # A folder is known by its weights alone, so that it may move.
        name = f"a {config.model_type} folder" if Path(model).is_dir() else model
        preprocessing = f"{self.longest_input_side} px square"
        self.space = EmbeddingSpace(name, revision_of(model, folder), preprocessing, self._tower.width)

    def prepare(self, picture: Picture) -> Tensor:
        """Squashed, not cropped, so that every box is in view."""
        return torch.from_numpy(np.array(picture.image.resize((self.longest_input_side,) * 2, self._resampling)))

    @torch.inference_mode()
    def embed(self, batch: Sequence[Tensor], boxes: Sequence[Floats]) -> list[Embedding]:
        embeddings = []
        for states, own in zip(self._tower.encode(torch.stack(list(batch)).to(self._device)), boxes, strict=True):
            whole_and_own = states.new_tensor([[0, 0, 1, 1], *own.tolist()])
            vectors = F.normalize(self._tower.pool(states, whole_and_own), dim=-1).half().cpu().numpy()
            embeddings.append(Embedding(vectors[0], vectors[1:]))
        return embeddings


def _preprocessing(folder: Path) -> dict[str, Any]:
    """transformers saves these settings in a file of their own or, since version 5, within the processor's."""
    for name in ("preprocessor_config.json", "processor_config.json"):
        if (folder / name).is_file():
            settings: dict[str, Any] = json.loads((folder / name).read_bytes())
            return dict(settings.get("image_processor", settings))
    return {}
