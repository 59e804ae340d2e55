"""The vectors of common words, computed once, and those of any other word by interpolation between them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from probe.recipes.weights import Weights
from probe.retrieval.calibration import softmax
from probe.text.naming import Names
from store.records import Floats
from store.vectors import unit

_NEIGHBOURS = 32
_SHARPNESS = 20.0


@dataclass(frozen=True, eq=False)
class Words:
    """A row for each word: its vectors in the embedder's and in the detector's text space, each less the lexicon's
    mean, and how far it names a thing that has a box, from 0 to 1."""

    embedder: Floats
    detector: Floats
    thingness: Floats

    def __len__(self) -> int:
        return len(self.thingness)

    def __getitem__(self, rows: slice | Sequence[int] | np.ndarray) -> "Words":
        return Words(self.embedder[rows], self.detector[rows], self.thingness[rows])

    @classmethod
    def join(cls, parts: Sequence["Words"]) -> "Words":
        return cls(*(np.concatenate(arrays) for arrays in zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(frozen=True, eq=False)
class Lexicon(Weights):
    """`spellings` is UTF-8, a word a line. The first `name_count` words are names of things.

    The vectors are 8-bit multiples of `steps`, which has the embedder's step and the detector's.
    """

    spellings: np.ndarray
    name_count: Floats
    embedder_vectors: np.ndarray
    detector_vectors: np.ndarray
    steps: Floats
    embedder_mean: Floats
    detector_mean: Floats
    thingness: Floats

    @classmethod
    def of(
        cls,
        spellings: Sequence[str],
        names: int,
        words: Words,
        means: tuple[Floats, Floats],
        steps: Floats | None = None,
    ) -> Self:
        sides = (words.embedder, words.detector)
        if steps is None:
            steps = np.array([np.quantile(np.abs(side).max(axis=1), 0.999) / 127 for side in sides], np.float32)
        codes = [(side / step).round().clip(-127, 127).astype(np.int8) for side, step in zip(sides, steps, strict=True)]
        text = np.frombuffer("\n".join(spellings).encode(), np.uint8)
        return cls(text, np.array([names], np.float32), codes[0], codes[1], steps, *means, words.thingness)

    @cached_property
    def rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.spellings.tobytes().decode().split("\n"))}

    @cached_property
    def words(self) -> Words:
        return Words(self.embedder_vectors * self.steps[0], self.detector_vectors * self.steps[1], self.thingness)

    @cached_property
    def name_words(self) -> Words:
        return self.words[: int(self.name_count[0])]

    @cached_property
    def names(self) -> Names:
        return Names(list(self.rows)[: len(self.name_words)])

    @cached_property
    def directions(self) -> Floats:
        return unit(self.words.embedder)

    def row_of(self, word: str) -> int | None:
        """A name's plural is the name."""
        text = word.strip()
        name = next((name for mention, name in self.names.find(text) if mention.word == text), None)
        return self.rows.get(name or " ".join(text.casefold().split()))

    def likeness(self, embedder: Floats) -> Floats:
        """The cosine of each of the embedder's vectors to each word."""
        cosines: Floats = unit(embedder) @ self.directions.T
        return cosines

    def interpolate(self, embedder: Floats) -> Words:
        """For words of which only the embedder's vector is known: rare ones, phrases, and those of other languages."""
        return replace(self.translate(embedder), embedder=embedder)

    def translate(self, embedder: Floats) -> Words:
        """A mean of the nearest words."""
        likeness = self.likeness(embedder)
        nearest = np.argpartition(-likeness, min(_NEIGHBOURS, likeness.shape[1]) - 1)[:, :_NEIGHBOURS]
        shares, words = softmax(_SHARPNESS * np.take_along_axis(likeness, nearest, axis=1)), self.words[nearest]
        mean, detector = (np.einsum("wn,wnd->wd", shares, side) for side in (words.embedder, words.detector))
        return Words(mean, self.rescaled(detector), np.vecdot(shares, words.thingness))

    def rescaled(self, detector: Floats) -> Floats:
        """A mean of the detector's prompts, brought back to a prompt's unit length."""
        return unit(detector + self.detector_mean) - self.detector_mean
