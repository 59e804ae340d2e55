"""Reading a short text by computing only the positions that carry it.

SigLIP attends to its padding, so every text costs 64 positions. But its first layer copies each token to one or two
fixed positions of the padding, and later layers read the text there. The tokens' own positions, and the rest of the
padding, have keys and values that can be predicted from those of these carriers.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from store.records import Floats, Ids

SHIPPED = Path(__file__).parent / "shipped"


@dataclass(frozen=True, eq=False)
class Carriers:
    """`computed` is (lengths, positions): the carriers of a text of that many tokens. Row 0 has all, for longer texts.

    A pair is a position's key and value. The other arrays start with the layer, and predict pairs as

        usual + mixing @ (the carriers' pairs - their usual) + shares @ shifts

    `usual` has the pair of padding at each position, and then that of a token. `mixing` is (layers, lengths, 2,
    positions, most carriers), for keys and for values. `shares` is (layers, lengths, positions, shifts).
    """

    computed: np.ndarray
    usual: Floats
    mixing: Floats
    shares: Floats
    shifts: Floats

    def linear_map(self, layer: int, length: int) -> tuple[Floats, Floats]:
        """`mixing` and `offsets`, both (2, positions, ...), such that all keys are mixing[0] @ sources + offsets[0].

        The sources are the carriers, but in the first layer, which is exact, the text's tokens.
        """
        positions, sources = np.arange(self.computed.shape[1]), np.flatnonzero(self.computed[length])
        usual = self.usual[layer, usual_rows(length, len(positions))]
        mixing = np.zeros((2, len(positions), len(positions)), np.float32)
        if layer and len(sources) < len(positions):
            mixing[:, :, : len(sources)] = self.mixing[layer, length, :, :, : len(sources)]
        elif length and not layer:
            sources = positions[:length]
        offsets = np.array(np.hsplit(usual + self.shares[layer, length] @ self.shifts[layer], 2))
        offsets -= mixing[:, :, : len(sources)] @ np.hsplit(usual[sources], 2)
        mixing[:, sources], offsets[:, sources] = np.eye(len(sources), len(positions)), 0
        return mixing, offsets

    @classmethod
    def load(cls, file: Path) -> "Carriers":
        saved = load_file(file)
        return cls(saved.pop("computed"), **{name: tensor.astype(np.float32) for name, tensor in saved.items()})

    def save(self, file: Path) -> None:
        kinds = dict.fromkeys(vars(self), "f2") | {"computed": "?"}
        save_file({name: np.ascontiguousarray(each, kinds[name]) for name, each in vars(self).items()}, file)


def usual_rows(length: int, positions: int) -> Ids:
    """Each position's row in `Carriers.usual`, for a text of that length."""
    return np.concatenate([positions + np.arange(length), np.arange(length, positions)])


def computed_positions(file: Path) -> np.ndarray:
    """`Carriers.computed`, which is all that a converted tower still needs of the file."""
    computed: np.ndarray = safe_open(file, "numpy").get_tensor("computed")
    return computed


def shipped_file(model_folder: Path) -> Path | None:
    """A hub model's folder is named after its revision, and so is the file that was fitted to it."""
    file = SHIPPED / f"{model_folder.name}.safetensors"
    return file if file.exists() else None
