"""Choosing what runs a text model."""

from functools import lru_cache

from probe.encoders.transformer import Network
from store.errors import InvalidInputError

RUNTIMES = ("auto", "torch", "onnx", "training")


@lru_cache(maxsize=4)  # A newly published probe nearly always has the encoders of the one before.
def load_network(name: str, layers: int | None, device: str, runtime: str) -> Network:
    if runtime not in RUNTIMES:
        raise InvalidInputError(f"There is no runtime '{runtime}'. Choose from: auto, torch, onnx.")
    from probe.encoders.torch_network import TorchNetwork

    return TorchNetwork.load(name, device, half=runtime == "training", layers=layers)
