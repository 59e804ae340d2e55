"""The outline of the thing in a box."""

import os
from collections.abc import Callable
from typing import Protocol

from PIL import Image

from store.machine.cpu_fallback import load_with_cpu_fallback
from store.records import Floats

DEFAULT_SEGMENTER = "facebook/sam2.1-hiera-tiny"


class Segmenter(Protocol):
    side: int
    """Of the square that the model sees."""

    def masks(self, image: Image.Image, boxes: Floats, pause: Callable[[], None]) -> list[Floats]:
        """For each box, a square of logits that covers the image. `boxes` are shares of the image's sides.

        The image is encoded once. `pause` is called before each batch of boxes.
        """


def load_segmenter(device: str = "auto") -> Segmenter:
    # Imported here, so that a find without outlines does not pay for it.
    from indexer.detectors.hardware import torch_device
    from indexer.segmenting.sam2 import Sam2

    model = os.environ.get("WORDPATCH_SEGMENTER") or DEFAULT_SEGMENTER
    return load_with_cpu_fallback(device, lambda at: Sam2(model, torch_device(at)))
