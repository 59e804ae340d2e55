"""Examples apart from their photos. They hold the models' own vectors, so any probe can learn from them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from store.records import IMAGE_TEXT, Embedding, Floats, Ids, Regions


class Carried(NamedTuple):
    """Some regions of one photo, with their rows of the learner's `Examples`."""

    regions: Regions
    logits: Floats
    right: Floats
    weights: Floats

    @classmethod
    def of(cls, regions: Regions, rows: Ids, logits: Floats, right: Floats, weights: Floats) -> Self:
        labels, embedding = tuple(regions.labels[row] for row in rows), regions.embeddings.get(IMAGE_TEXT)
        embeddings = {IMAGE_TEXT: Embedding(embedding.photo, embedding.regions[rows])} if embedding else {}
        some = Regions(regions.boxes[rows], regions.confidences[rows], labels, regions.features[rows], (), embeddings)
        return cls(some, logits, right, weights)

    def encode(self) -> bytes:
        regions, labels = self.regions, np.frombuffer("\0".join(self.regions.labels).encode(), np.uint8)
        arrays = {"logits": self.logits, "right": self.right, "weights": self.weights, "labels": labels}
        arrays |= {"boxes": regions.boxes, "confidences": regions.confidences, "features": regions.features}
        if embedding := regions.embeddings.get(IMAGE_TEXT):
            arrays |= {"photo": embedding.photo, "regions": embedding.regions}
        return save({name: np.ascontiguousarray(array) for name, array in arrays.items()})

    @classmethod
    def decode(cls, content: bytes) -> Self:
        """Raises ValueError."""
        try:
            arrays = load(content)
            labels = tuple(arrays["labels"].tobytes().decode().split("\0"))
            embeddings = {IMAGE_TEXT: Embedding(arrays["photo"], arrays["regions"])} if "photo" in arrays else {}
            boxes, confidences, *rest = (
                arrays[name].astype(np.float32) for name in ("boxes", "confidences", "logits", "right", "weights")
            )
            carried = cls(Regions(boxes, confidences, labels, arrays["features"], (), embeddings), *rest)
        except (SafetensorError, KeyError, TypeError) as error:
            raise ValueError(error) from error
        if not _is_sound(len(labels), *rest):
            raise ValueError("the arrays do not fit each other")
        return carried


def _is_sound(count: int, logits: Floats, right: Floats, weights: Floats) -> bool:
    shapes: Sequence[tuple[int, ...]] = (logits.shape, right.shape, weights.shape)
    bounds = (np.abs(logits) < 1e4, (right >= 0) & (right <= 1), (weights >= 0) & (weights < 1e6))
    return set(shapes) == {(count,)} and all(each.all() for each in bounds)
