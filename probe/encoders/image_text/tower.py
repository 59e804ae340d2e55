"""Running a text tower, and remembering the texts that it has just read."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from probe.encoders.image_text.base import TowerNetwork, TowerShape
from probe.encoders.image_text.tokens import Tokenizer, Window
from probe.encoders.runtimes import choose_runtime
from probe.text.mentions import Mention
from store.errors import InvalidInputError
from store.machine.hub import model_folder
from store.records import Floats
from store.vectors import unit

_TEXTS_PER_BATCH = 8
_TEXTS_REMEMBERED = 1024


@dataclass(frozen=True, eq=False)
class TowerOutput:
    """A text's unit vector, and for each of its tokens an early and a late state, each of unit length, side by side."""

    vector: Floats
    states: np.ndarray


class ImageTextTower:
    """Safe to share between threads."""

    def __init__(self, tokenizer: Tokenizer, shape: TowerShape, network: TowerNetwork) -> None:
        self.tokenizer, self.shape, self.network = tokenizer, shape, network
        self._remembered: OrderedDict[tuple[int, ...], TowerOutput] = OrderedDict()
        self._remembering = threading.Lock()

    def window(self, mention: Mention) -> Window:
        return self.tokenizer.window(mention, self.shape.length)

    def read(self, windows: Sequence[Window]) -> list[TowerOutput]:
        with self._remembering:
            found = {window.ids: known for window in windows if (known := self._remembered.get(window.ids))}
        new = list({window.ids: window for window in windows if window.ids not in found}.values())
        for start in range(0, len(new), _TEXTS_PER_BATCH):
            batch = new[start : start + _TEXTS_PER_BATCH]
            for window, vector, *layers in zip(
                batch, *self.network(self.shape.padded(batch, self.tokenizer.pad)), strict=True
            ):
                states = np.hstack([_levelled(layer[: len(window.spans)]) for layer in layers]).astype(np.float16)
                found[window.ids] = TowerOutput(unit(vector), states)
        with self._remembering:
            for ids, output in found.items():
                self._remembered[ids] = output
                self._remembered.move_to_end(ids)
            while len(self._remembered) > _TEXTS_REMEMBERED:
                self._remembered.popitem(last=False)
        return [found[window.ids] for window in windows]


def _levelled(states: Floats) -> Floats:
    """In some tokens two channels are many times the size of the rest, and would drown what the token says."""
    rank = states.shape[1] * 99 // 100
    limit = np.partition(np.abs(states), rank, axis=1)[:, rank, None]
    return unit(states.clip(-limit, limit))


@lru_cache(maxsize=2)  # A newly published probe nearly always has the tower of the one before.
def load_tower(name: str, device: str, runtime: str, shortened: bool = True) -> ImageTextTower:
    """`shortened` lets ONNX Runtime predict most of a short text's padding."""
    device, prefers_onnx = choose_runtime(device, runtime)
    folder = model_folder(name)
    tokenizer, shape = Tokenizer.load(folder), TowerShape.read(folder)
    if prefers_onnx:
        from probe.encoders.image_text import onnx_tower
        from probe.encoders.onnx.sessions import TRIALS

        trials = shape.padded([tokenizer.window(Mention.alone(text), shape.length) for text in TRIALS], tokenizer.pad)
        if onnx_tower.supports(folder, shape):
            return ImageTextTower(
                tokenizer, shape, onnx_tower.OnnxTower(folder, shape, trials, tokenizer.pad, shortened)
            )
        if runtime == "onnx":
            raise InvalidInputError(f"'{name}' does not run in ONNX Runtime. Use --runtime torch.")
    from probe.encoders.image_text.torch_tower import TorchTower

    return ImageTextTower(tokenizer, shape, TorchTower(folder, shape, device, half=runtime != "torch"))
