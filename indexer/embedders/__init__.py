"""Embedders give a photo, and each of its regions, a vector in the space of an image-text model."""

from indexer.embedders.base import DEFAULT_EMBEDDER, NO_EMBEDDER, Embedder, choose_embedder
from store.machine.cpu_fallback import load_with_cpu_fallback


def load_embedder(model: str, revision: str | None = None, precision: str = "auto", device: str = "auto") -> Embedder:
    """`model` is a hub name or a folder, and `revision` a hub commit."""
    # Imported here, so that choosing an embedder does not import torch.
    from indexer.detectors.hardware import torch_device
    from indexer.embedders.image_text import ImageTextEmbedder

    return load_with_cpu_fallback(device, lambda at: ImageTextEmbedder(model, revision, precision, torch_device(at)))


__all__ = ["DEFAULT_EMBEDDER", "NO_EMBEDDER", "Embedder", "choose_embedder", "load_embedder"]
