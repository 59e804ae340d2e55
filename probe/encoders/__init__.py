"""Frozen text encoders."""

import os

from probe.encoders.base import Encoded, Encoder
from probe.encoders.transformer import TransformerEncoder

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime reports home unless told so before it loads.

DEFAULT_ENCODER = "google-bert/bert-base-uncased"

__all__ = ["DEFAULT_ENCODER", "Encoded", "Encoder", "TransformerEncoder"]
