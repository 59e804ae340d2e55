"""The pick-one-of-100 test. Models and people get the same trials."""

from dataclasses import dataclass

import numpy as np

from store.records import Floats, Ids

CANDIDATES = 100


@dataclass(frozen=True, eq=False)
class Trials:
    """One trial for each unseen test pair, in a random order. All numbers are rows of that gallery."""

    targets: Ids
    candidates: Ids

    @classmethod
    def draw(cls, gallery: int, seed: int) -> "Trials":
        """A gallery of fewer than 100 regions is shown whole."""
        rng = np.random.default_rng(seed)
        targets = rng.permutation(gallery)
        others = (rng.permutation(np.delete(np.arange(gallery), target))[: CANDIDATES - 1] for target in targets)
        rows = [rng.permutation(np.append(rest, target)) for target, rest in zip(targets, others, strict=True)]
        return cls(targets, np.array(rows))

    def picks(self, queries: Floats, gallery: Floats) -> Ids:
        scores = np.take_along_axis(queries[self.targets] @ gallery.T, self.candidates, axis=1)
        picked: Ids = self.candidates[np.arange(len(scores)), scores.argmax(axis=1)]
        return picked
