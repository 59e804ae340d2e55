"""Choosing what runs a text model.

`torch` is float32, the reference. `onnx` is for CPUs. `auto` is half precision on a GPU, and otherwise `onnx`
where that works. `training` is PyTorch in half precision where the hardware has it, which suits large batches.
"""

from functools import lru_cache

from probe.encoders.transformer import TextNetwork
from store.errors import InvalidInputError
from store.machine.cpu_fallback import load_with_cpu_fallback
from store.machine.devices import choose_device, has_nvidia_driver

RUNTIMES = ("auto", "torch", "onnx", "training")


@lru_cache(maxsize=6)  # A newly published probe nearly always has the encoders of the one before.
def load_text_network(name: str, layers: int | None, device: str, runtime: str) -> TextNetwork:
    return load_with_cpu_fallback(device, lambda at: _load(name, layers, at, runtime))


def _load(name: str, layers: int | None, device: str, runtime: str) -> TextNetwork:
    device, prefers_onnx = choose_runtime(device, runtime)
    if prefers_onnx:
        from probe.encoders.onnx import network as onnx_network

        if network := onnx_network.load(name, layers):
            return network
        if runtime == "onnx":
            raise InvalidInputError(f"'{name}' does not run in ONNX Runtime. Use --runtime torch.")
    from probe.encoders.torch_network import TorchNetwork

    return TorchNetwork.load(name, device, half=runtime != "torch", layers=layers)


def choose_runtime(device: str, runtime: str) -> tuple[str, bool]:
    """The device, and whether to try ONNX Runtime first."""
    if runtime not in RUNTIMES:
        raise InvalidInputError(f"There is no runtime '{runtime}'. Choose from: auto, torch, onnx.")
    if device == "cpu" or not has_nvidia_driver():  # Importing PyTorch takes seconds.
        device = choose_device(device, lambda: False, "PyTorch")
    else:
        from probe.encoders.torch_network import torch_device

        device = torch_device(device)
    return device, runtime == "onnx" or (runtime == "auto" and device == "cpu")
