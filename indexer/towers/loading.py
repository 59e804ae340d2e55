"""Loading a model's folder through transformers."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError

LOADING_ERRORS = (OSError, ValueError, RuntimeError, SafetensorError)


def load_config(folder: Path) -> Any:
    with _quietly():
        return transformers.AutoConfig.from_pretrained(folder)


def load_network(network_class: Any, folder: Path, **options: Any) -> Any:
    """In float32, ready for inference. Missing weights are refused, where transformers would draw them at random."""
    with _quietly():
        network, loaded = network_class.from_pretrained(
            folder, dtype=torch.float32, output_loading_info=True, **options
        )
    if missing := sorted(loaded["missing_keys"]):
        raise ValueError(f"{len(missing)} of its weights are missing, such as {missing[0]}")
    return network.eval().requires_grad_(False)


@contextmanager
def _quietly() -> Iterator[None]:
    """transformers warns at length about a text tower that is left unused."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)
