"""What both Faster R-CNNs take: a file of weights, and a picture of a workable size."""

import argparse
import pickle
import warnings
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from store.errors import InvalidInputError

_MAX_ELONGATION = 16
_UNREADABLE = (pickle.UnpicklingError, SafetensorError, RuntimeError, EOFError, ValueError, LookupError, OSError)


def read_state(path: Path) -> dict[str, Tensor]:
    """Only tensors and plain values are unpickled, so a file cannot run code."""
    if not path.is_file():
        raise InvalidInputError(f"There is no file of weights at {path}.")
    try:
        # torchvision's training script saves its options beside the model.
        with torch.serialization.safe_globals([argparse.Namespace]), warnings.catch_warnings(action="ignore"):
            is_safetensors = path.suffix.lower() == ".safetensors"
            state = load_file(path) if is_safetensors else torch.load(path, map_location="cpu", weights_only=True)
    except _UNREADABLE as error:
        raise InvalidInputError(
            f"{path} is cut short, is no PyTorch or safetensors file, or holds pickled code, which is never run. "
            "Pass a plain state dict, as torch.save(model.state_dict(), FILE) writes it."
        ) from error
    if isinstance(state, dict):
        state = state.get("model", state.get("state_dict", state))
    if not isinstance(state, dict) or not all(isinstance(value, Tensor) for value in state.values()):
        raise InvalidInputError(f"{path} holds no state dict, that is, no mapping from names to tensors.")
    return {str(key).removeprefix("module."): value for key, value in state.items() if "num_batches" not in str(key)}


def load_strictly(network: nn.Module, state: dict[str, Tensor], path: Path, expected: str) -> None:
    try:
        missing, unexpected = network.load_state_dict(state, strict=False)
    except RuntimeError as error:
        raise InvalidInputError(f"{path} does not hold {expected}: {str(error).splitlines()[1].strip()}") from None
    if missing or unexpected:
        problems = [
            f"{len(keys)} {kind}, such as {keys[0]}"
            for kind, keys in (("missing", missing), ("unknown", unexpected))
            if keys
        ]
        raise InvalidInputError(f"{path} does not hold {expected}. Of its tensors, {'; '.join(problems)}.")
    network.eval().requires_grad_(False)


def rgb_pixels(image: Image.Image, short_side: int, long_side: int) -> Tensor:
    """Channels first, 0 to 255. Most photos pass unchanged, for the network's own resizing.

    That resizing skips pixels, so a far larger photo is averaged down first. A sliver is widened, or it would vanish.
    """
    least = max(image.size) // _MAX_ELONGATION
    if min(image.size) < least:
        image = image.resize((max(image.width, least), max(image.height, least)))
    if (factor := int(max(min(image.size) / short_side, max(image.size) / long_side))) > 1:
        image = image.resize((image.width // factor, image.height // factor), Image.Resampling.BOX)
    return torch.from_numpy(np.array(image)).permute(2, 0, 1)


def half_precision(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    """On a GPU only: on a CPU the results stay those of the reference."""
    return torch.autocast(device.type, dtype, enabled=device.type == "cuda" and dtype != torch.float32)
