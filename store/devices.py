"""The meaning of --device, shared by FAISS and PyTorch."""

import ctypes
from collections.abc import Callable

from store.errors import InvalidInputError

DEVICES = ("auto", "cpu", "cuda")


def choose_device(name: str, sees_gpu: Callable[[], bool], library: str) -> str:
    if name not in DEVICES:
        raise InvalidInputError(f"There is no device '{name}'. Choose from: {', '.join(DEVICES)}.")
    if name != "cpu" and sees_gpu():
        return "cuda"
    if name == "cuda":
        raise InvalidInputError(
            f"--device cuda was asked for, but {library} sees no GPU. Check the driver with nvidia-smi, "
            "or use --device cpu."
        )
    return "cpu"


def has_nvidia_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True
