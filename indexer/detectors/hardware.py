"""Where a detector runs, and in what precision."""

import torch

from store.devices import choose_device


def torch_device(name: str) -> torch.device:
    return torch.device(choose_device(name, torch.cuda.is_available, "PyTorch"))


def compute_type(device: torch.device, precision: str) -> torch.dtype:
    """Half precision pays only on hardware that has it; emulated, it is slower than float32."""
    if precision == "float32":
        return torch.float32
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
