"""A SigLIP or CLIP text tower in PyTorch: the reference, and the runtime for GPUs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers

from probe.encoders.image_text.base import TowerShape
from probe.encoders.image_text.tokens import Window
from probe.encoders.torch_network import has_bfloat16
from store.errors import UnavailableError
from store.records import Floats


class TorchTower:
    def __init__(self, folder: Path, shape: TowerShape, pad: int, device: str, half: bool) -> None:
        dtype = torch.bfloat16 if half and has_bfloat16(device) else torch.float32
        try:
            model: Any = transformers.AutoModel.from_pretrained(folder, dtype=dtype)
        except (OSError, ValueError) as error:
            raise UnavailableError(f"The text tower in {folder} cannot be loaded: {error}") from error
        self._text = model.text_model.to(device).eval()
        self._projection = getattr(model, "text_projection", torch.nn.Identity()).to(device)
        self._device, self._shape, self._pad = device, shape, pad

    @torch.inference_mode()
    def __call__(self, windows: Sequence[Window]) -> tuple[Floats, list[Floats], list[Floats]]:
        ids = torch.as_tensor(self._shape.padded(windows, self._pad), device=self._device)
        output = self._text(input_ids=ids, output_hidden_states=True)
        found = (self._projection(output.pooler_output), *(output.hidden_states[at] for at in self._shape.state_layers))
        pooled, *layers = (each.float().cpu().numpy() for each in found)
        early, late = ([each[text, list(window.wanted)] for text, window in enumerate(windows)] for each in layers)
        return pooled, early, late
