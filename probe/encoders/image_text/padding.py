"""Reading a short text without computing most of its padding.

SigLIP attends to its padding, so every text costs 64 tokens. Most padding tokens repeat what others hold, so their
keys and values can be predicted from those of the tokens that are computed.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from store.records import Floats, Ids

SHIPPED = Path(__file__).parent / "shipped"


@dataclass(frozen=True, eq=False)
class PaddingModel:
    """`kept` are the positions that are computed: a text's, some padding, and the last.

    The keys and values of the other positions are `mixing @ kept ones + offsets`. Those two arrays begin with the
    axes (layers, 2, heads, other positions). `correction` is added to the pooled vector.
    """

    kept: Ids
    mixing: Floats
    offsets: Floats
    correction: Floats

    @property
    def longest_text(self) -> int:
        """In tokens, special ones included."""
        return int(np.argmax(self.kept != np.arange(len(self.kept))))

    @classmethod
    def load(cls, file: Path) -> "PaddingModel":
        saved = load_file(file)
        return cls(saved.pop("kept"), **{name: tensor.astype(np.float32) for name, tensor in saved.items()})

    def save(self, file: Path) -> None:
        save_file(
            {name: np.ascontiguousarray(each, "i8" if name == "kept" else "f2") for name, each in vars(self).items()},
            file,
        )


def shipped_file(model_folder: Path) -> Path | None:
    """A hub model's folder is named after its revision, and so is the file that was fitted to it."""
    file = SHIPPED / f"{model_folder.name}.safetensors"
    return file if file.exists() else None
