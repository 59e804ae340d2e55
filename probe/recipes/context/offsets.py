"""How much likelier a word's hits are than their scores say. The detector underrates common things, people most."""

from dataclasses import dataclass

import numpy as np

from probe.recipes.context.text.lexicon import Words
from probe.recipes.weights import Weights
from store.records import Floats
from store.vectors import unit

_UNRELATED, _SYNONYM = 0.4, 0.6  # Cosines in the detector's text space.


@dataclass(frozen=True, eq=False)
class WordOffsets(Weights):
    """A logit for each class that people's boxes were seen for, with that class's direction."""

    class_directions: Floats
    class_offsets: Floats

    def __call__(self, words: Words) -> Floats:
        """That of the class most like each word, and none for a word that is like no class."""
        if not len(words):
            return words.thingness
        likeness = unit(words.detector) @ self.class_directions.T
        shares = np.clip((likeness.max(axis=1) - _UNRELATED) / (_SYNONYM - _UNRELATED), 0, 1)
        offsets: Floats = shares * self.class_offsets[likeness.argmax(axis=1)]
        return offsets
