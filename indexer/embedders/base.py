"""What every embedder takes and offers."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from indexer.pictures import Picture
from store.records import Embedding, EmbeddingSpace, Floats

if TYPE_CHECKING:
    from torch import Tensor

DEFAULT_EMBEDDER = "google/siglip2-base-patch16-224"
NO_EMBEDDER = "none"


def choose_embedder(given: str | None = None) -> str | None:
    """The model as a collection remembers it, or None for none. Without a choice, that of a new collection."""
    model = given or os.environ.get("WORDPATCH_EMBEDDER") or DEFAULT_EMBEDDER
    if model.lower() == NO_EMBEDDER:
        return None
    return str(Path(model).resolve()) if Path(model).is_dir() else model


class Embedder(Protocol):
    space: EmbeddingSpace
    batch_size: int
    longest_input_side: int

    def prepare(self, picture: Picture) -> "Tensor":
        """Resize and the like. Runs in a decoding thread."""

    def embed(self, batch: Sequence["Tensor"], boxes: Sequence[Floats]) -> list[Embedding]:
        """Each photo's boxes are (regions, 4): x1, y1, x2, y2 as shares of its width and height."""
