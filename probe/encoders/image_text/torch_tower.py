"""A SigLIP or CLIP text tower in PyTorch: the reference, and the runtime for GPUs."""

from pathlib import Path
from typing import Any

import torch
import transformers

from probe.encoders.image_text.base import TowerShape
from probe.encoders.torch_network import has_bfloat16
from store.errors import UnavailableError
from store.records import Floats, Ids


class TorchTower:
    def __init__(self, folder: Path, shape: TowerShape, device: str, half: bool) -> None:
        dtype = torch.bfloat16 if half and has_bfloat16(device) else torch.float32
        try:
            model: Any = transformers.AutoModel.from_pretrained(folder, dtype=dtype)
        except (OSError, ValueError) as error:
            raise UnavailableError(f"The text tower in {folder} cannot be loaded: {error}") from error
        self._text = model.text_model.to(device).eval()
        self._projection = getattr(model, "text_projection", torch.nn.Identity()).to(device)
        self._device, self._layers = device, shape.state_layers

    @torch.inference_mode()
    def __call__(self, ids: Ids) -> tuple[Floats, Floats, Floats]:
        output = self._text(input_ids=torch.as_tensor(ids, device=self._device), output_hidden_states=True)
        found = (self._projection(output.pooler_output), *(output.hidden_states[layer] for layer in self._layers))
        pooled, early, late = (each.float().cpu().numpy() for each in found)
        return pooled, early, late
