"""Encoders that read each text once, for benchmarks that train many probes on the same captions. Never for timing."""

from contextlib import AbstractContextManager
from functools import cache
from unittest import mock

import numpy as np

from probe.encoders.runtimes import load_network
from probe.encoders.transformer import Network
from store.records import Floats, Ids


class _Remembering:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._known: dict[bytes, np.ndarray] = {}
        self.tokenizer, self.width = network.tokenizer, network.width
        self.longest, self.grounded = network.longest, network.grounded

    def __call__(self, ids: Ids, mask: Ids) -> tuple[Floats, Floats]:
        lengths = mask.sum(axis=1)
        keys = [row[:length].tobytes() for row, length in zip(ids, lengths, strict=True)]
        if new := [row for row, key in enumerate(keys) if key not in self._known]:
            for row, states in zip(new, np.stack(self._network(ids[new], mask[new]), axis=2), strict=True):
                self._known[keys[row]] = states[: lengths[row]].copy()
        padded = np.zeros((*ids.shape, 2, self.width), np.float32)
        for row, key in enumerate(keys):
            padded[row, : lengths[row]] = self._known[key]
        return padded[:, :, 0], padded[:, :, 1]


def remembering_encoders() -> AbstractContextManager[object]:
    return mock.patch("probe.encoders.text_features.load_network", cache(lambda *key: _Remembering(load_network(*key))))
