"""Running a text tower, with a cache of the latest texts."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from cachetools import LRUCache

from probe.encoders.image_text.base import TowerNetwork, TowerShape
from probe.encoders.image_text.tokens import TowerTokenizer, Window
from probe.encoders.runtimes import choose_runtime
from probe.text.mentions import Mention
from store.errors import InvalidInputError
from store.machine.cpu_fallback import load_with_cpu_fallback
from store.machine.hub import model_folder
from store.records import Floats
from store.vectors import unit

_TEXTS_PER_BATCH = 16
_CACHED_TEXTS, _CACHED_WINDOWS = 1024, 128


@dataclass(frozen=True, eq=False)
class TowerOutput:
    """A text's unit vector, and `states`, (tokens, 2 * width): each token's early and late state, as unit vectors.

    They are NaN for a token that was not wanted.
    """

    vector: Floats
    states: np.ndarray


class ImageTextTower:
    """Safe to share between threads."""

    def __init__(self, tokenizer: TowerTokenizer, shape: TowerShape, network: TowerNetwork) -> None:
        self.tokenizer, self.shape, self.network = tokenizer, shape, network
        self._cache: LRUCache[tuple[int, ...], TowerOutput] = LRUCache(_CACHED_TEXTS)
        self._cache_lock = threading.Lock()
        self._windows = lru_cache(_CACHED_WINDOWS)(tokenizer.window)  # Planning a query asks for each several times.

    def window(self, mention: Mention) -> Window:
        return self._windows(mention, self.shape.length)

    def vectors(self, texts: Sequence[str]) -> Floats:
        windows = [self.window(Mention.alone(text)).wanting([]) for text in texts]
        return np.array([output.vector for output in self.read(windows)])

    def read(self, windows: Sequence[Window]) -> list[TowerOutput]:
        """No number depends on the other windows, or on which tokens are wanted."""
        with self._cache_lock:
            found = {window.ids: known for window in windows if (known := self._cache.get(window.ids))}
        new: dict[tuple[int, ...], Window] = {}
        for window in windows:
            if not (known := found.get(window.ids)) or np.isnan(known.states[list(window.wanted), 0]).any():
                wanted = {*window.wanted, *new.get(window.ids, window).wanted}
                new[window.ids] = replace(window, wanted=tuple(sorted(wanted)))
        for start in range(0, len(new), _TEXTS_PER_BATCH):
            batch = list(new.values())[start : start + _TEXTS_PER_BATCH]
            for window, vector, *layers in zip(batch, *self.network(batch), strict=True):
                known, size = found.get(window.ids), (len(window.ids), 2 * self.shape.width)
                states = known.states.copy() if known else np.full(size, np.nan, np.float16)
                states[list(window.wanted)] = np.hstack([_without_outliers(layer) for layer in layers])
                found[window.ids] = TowerOutput(unit(vector), states)
        with self._cache_lock:
            self._cache.update(found)
        return [found[window.ids] for window in windows]


def _without_outliers(states: Floats) -> Floats:
    """Unit vectors, clipped at each token's 99th percentile. Otherwise two very large channels would dominate."""
    rank = states.shape[1] * 99 // 100
    limit = np.partition(np.abs(states), rank, axis=1)[:, rank, None]
    return unit(states.clip(-limit, limit))


@lru_cache(maxsize=2)  # A newly published probe nearly always has the tower of the one before.
def load_tower(name: str, device: str, runtime: str) -> ImageTextTower:
    return load_with_cpu_fallback(device, lambda at: _load(name, at, runtime))


def _load(name: str, device: str, runtime: str) -> ImageTextTower:
    device, prefers_onnx = choose_runtime(device, runtime)
    folder = model_folder(name)
    tokenizer, shape = TowerTokenizer.load(folder), TowerShape.read(folder)
    if prefers_onnx:
        from probe.encoders.image_text import onnx_tower
        from probe.encoders.onnx.sessions import CHECK_TEXTS

        if onnx_tower.supports(folder, shape):
            checks = [tokenizer.window(Mention.alone(text), shape.length) for text in CHECK_TEXTS]
            return ImageTextTower(tokenizer, shape, onnx_tower.OnnxTower(folder, shape, tokenizer.pad, checks))
        if runtime == "onnx":
            raise InvalidInputError(f"'{name}' does not run in ONNX Runtime. Use --runtime torch.")
    from probe.encoders.image_text.torch_tower import TorchTower

    return ImageTextTower(tokenizer, shape, TorchTower(folder, shape, tokenizer.pad, device, half=runtime != "torch"))
