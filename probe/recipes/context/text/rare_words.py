"""The detector's own vectors for words that the lexicon lacks."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from probe.encoders.owlvit_tower import OwlVitTextTower
from probe.encoders.runtimes import load_text_network
from probe.recipes.context.text.lexicon import Lexicon, Words
from store.errors import UnavailableError
from store.records import Floats
from store.vectors import cosines, unit

PROJECTION = "class_head_text_projection"
"""The tensor that turns the text tower's output into a prompt's vector. Probes without it only interpolate."""
_UNKNOWN, _KNOWN = 0.45, 0.6  # Cosines between the tower's vector and the interpolated one.
_SYNONYM = 0.66  # A word this like one of the lexicon's, in the embedder's space, is its translation or synonym.

log = logging.getLogger("wordpatch")


@dataclass(frozen=True, eq=False)
class RareWords:
    """Interpolation blurs a word with its neighbours. OWL-ViT's text tower does not, but it knows only English.

    So the tower is believed as far as it agrees with the interpolation. It is loaded when it is first needed.
    """

    lexicon: Lexicon
    projection: Floats
    weights: str
    device: str
    runtime: str

    def sharpened(self, text: str, interpolated: Words) -> Words:
        if not text.isascii() or self._is_synonym(interpolated) or self._tower is None:
            return interpolated
        own = unit(_read(self._tower, text.strip().casefold()) @ self.projection) - self.lexicon.detector_mean
        share = np.clip((cosines(own, interpolated.detector[0]) - _UNKNOWN) / (_KNOWN - _UNKNOWN), 0, 1)[:, None]
        return replace(interpolated, detector=self.lexicon.rescaled(share * own + (1 - share) * interpolated.detector))

    def _is_synonym(self, word: Words) -> bool:
        """The tower half knows many foreign words, and would pull them away from their English word."""
        return bool(self.lexicon.likeness(word.embedder).max() > _SYNONYM)

    @cached_property
    def _tower(self) -> OwlVitTextTower | None:
        """A machine that only searches may never have downloaded the detector."""
        try:
            return OwlVitTextTower(load_text_network(self.weights, None, self.device, self.runtime))
        except UnavailableError as error:
            log.warning("Rare words will be found less precisely. %s", error)
            return None


@lru_cache(maxsize=1024)  # Another page, filter or mark must not cost another pass.
def _read(tower: OwlVitTextTower, word: str) -> Floats:
    return tower.read_words([word])
