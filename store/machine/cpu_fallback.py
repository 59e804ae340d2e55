"""When a GPU has no room for a model or a batch, `--device auto` goes on with the CPU."""

import gc
import inspect
import logging
import re
import sys
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

from store.errors import UnavailableError
from store.machine.devices import has_nvidia_driver

# PyTorch's allocator, the CUDA runtime, cuBLAS and cuDNN each report a full card in their own way.
_NO_ROOM = re.compile(r"CUDA.*out of memory|CUBLAS_STATUS_(ALLOC_FAILED|NOT_INITIALIZED)|CUDNN_STATUS_\w*ALLOC")

Result = TypeVar("Result")
log = logging.getLogger("wordpatch")


def run_with_cpu_fallback(device: str, work: Callable[[str], Result]) -> Result:
    """`work` takes the name of a device. It starts again from the beginning on the CPU."""
    try:
        return work(device)
    except Exception as error:
        _require_fallback(device, error)
    _release_gpu_memory()  # Not in the handler, where the traceback still holds the tensors.
    return work("cpu")


def load_with_cpu_fallback(device: str, load: Callable[[str], Result]) -> Result:
    """`load` takes the name of a device and returns a model. If a call finds the GPU full, it is loaded again."""
    if device == "cpu" or not has_nvidia_driver():
        return load(device)
    return run_with_cpu_fallback(
        device, lambda name: load(name) if name == "cpu" else cast(Result, _MovableModel(name, load))
    )


class _MovableModel:
    """Passes everything on to a model on the GPU. After the first call that has no room, the model is on the CPU."""

    def __init__(self, device: str, load: Callable[[str], Any]) -> None:
        self._model, self._device, self._load = load(device), device, load
        self._moving = threading.Lock()

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._model, name)
        return partial(self._call, name) if inspect.ismethod(value) else value

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._call("__call__", *arguments, **options)

    def _call(self, method: str, /, *arguments: Any, **options: Any) -> Any:
        device = self._device
        try:
            return getattr(self._model, method)(*arguments, **options)
        except Exception as error:
            _require_fallback(device, error)
        with self._moving:
            if self._device != "cpu":
                self._model, self._device = self._load("cpu"), "cpu"
                _release_gpu_memory()
        return getattr(self._model, method)(*arguments, **options)


def _require_fallback(device: str, error: Exception) -> None:
    """Raises unless the error is a full GPU and the CPU may take over."""
    cause: BaseException | None = error
    while cause and not (isinstance(cause, RuntimeError) and _NO_ROOM.search(str(cause))):
        cause = cause.__cause__  # Loaders wrap it in "the weights cannot be loaded".
    if cause is None or device == "cpu":
        raise error
    reason = str(cause).partition("\n")[0]
    if device == "cuda":
        raise UnavailableError(
            f"The GPU has no room for a model. Free some of its memory, or use --device cpu. PyTorch says: {reason}"
        ) from error
    log.warning("The GPU has no room for a model, so the CPU is used. PyTorch says: %s", reason)


def _release_gpu_memory() -> None:
    gc.collect()
    if torch := sys.modules.get("torch"):  # `store` does not import it.
        torch.cuda.empty_cache()
