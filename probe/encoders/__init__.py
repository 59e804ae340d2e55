"""Frozen text encoders."""

import os

from probe.encoders.base import Encoded, Encoder
from probe.encoders.transformer import TransformerEncoder

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime reports home unless told so before it loads.

DEFAULT_ENCODER = "google-bert/bert-base-uncased"


def load_encoder(name: str = DEFAULT_ENCODER, device: str = "cpu", half: bool = False) -> TransformerEncoder:
    """A hub name or a model's folder, in PyTorch. `half` asks for bfloat16 where the hardware has it."""
    from probe.encoders.torch_network import TorchNetwork

    return TransformerEncoder(name, TorchNetwork.load(name, device, half))


__all__ = ["DEFAULT_ENCODER", "Encoded", "Encoder", "TransformerEncoder", "load_encoder"]
