"""SAM 2, prompted with boxes."""

from collections.abc import Callable

import numpy as np
import torch
from PIL import Image
from transformers import Sam2Model

from indexer.detectors.hardware import compute_type
from indexer.towers.loading import LOADING_ERRORS, load_config, load_network
from store.errors import InvalidInputError, UnavailableError
from store.machine.hub import model_folder
from store.records import Floats

_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's, as in SAM 2's preprocessing.


class Sam2:
    def __init__(self, model: str, device: torch.device) -> None:
        folder = model_folder(model, reads_text=False)
        try:
            if (kind := load_config(folder).model_type) not in ("sam2", "sam2_video"):
                raise InvalidInputError(f"The segmenter must be a SAM 2 model, but '{model}' is of the type {kind}.")
            self._network = load_network(Sam2Model, folder).to(device)
        except LOADING_ERRORS as error:
            raise UnavailableError(f"The segmenter '{model}' cannot be loaded: {error}") from error
        self._device, self._dtype = device, compute_type(device, "auto")
        self._batch_size = 64 if device.type == "cuda" else 4
        self.side: int = self._network.config.prompt_encoder_config.image_size

    @torch.inference_mode()
    def masks(self, image: Image.Image, boxes: Floats, pause: Callable[[], None]) -> list[Floats]:
        pixels = torch.from_numpy(np.array(image.resize((self.side, self.side), Image.Resampling.BILINEAR)))
        pixels = pixels.to(self._device) / 255
        pixels = ((pixels - pixels.new_tensor(_MEAN)) / pixels.new_tensor(_DEVIATION)).permute(2, 0, 1)
        # The decoder stays in float32, since half precision would move a box's corners by several pixels.
        with torch.autocast(self._device.type, self._dtype, enabled=self._dtype != torch.float32):
            encoded = [level.float() for level in self._network.get_image_embeddings(pixels[None])]
        logits: list[Floats] = []
        for batch in torch.tensor(boxes * self.side, dtype=torch.float32).split(self._batch_size):
            pause()
            prompts = batch[None].to(self._device)
            answer = self._network(image_embeddings=encoded, input_boxes=prompts, multimask_output=False)
            logits.extend(answer.pred_masks[0, :, 0].cpu().numpy())
        return logits
