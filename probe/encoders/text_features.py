"""Running a probe's text encoders over mentions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

from probe.encoders import Encoded, TransformerEncoder
from probe.encoders.owlvit_tower import OwlVitTextTower
from probe.encoders.runtimes import load_text_network
from probe.reading.grammar import Vocabulary
from probe.text.mentions import Mention
from store.progress import Progress, silent
from store.records import Floats


@dataclass(frozen=True, eq=False)
class TextFeatures:
    """`tower` holds the vectors of `OwlVitTextTower.read`, for a probe that uses them."""

    encoded: list[Encoded]
    tower: Floats | None = None

    def only(self, row: int) -> Self:
        rows = slice(row, row + 1)
        return replace(self, encoded=self.encoded[rows], tower=None if self.tower is None else self.tower[rows])


class TextReader(Protocol):
    """A recipe's text encoders."""

    def read(self, mentions: Sequence[Mention], progress: Progress = silent) -> TextFeatures: ...

    def require_readable(self, mention: Mention) -> None: ...

    @property
    def vocabulary(self) -> Vocabulary | None:
        """None if the encoders cannot tell which words name things."""


@dataclass(frozen=True)
class TextEncoders:
    """A transformer over the caption and, for OWL-ViT's features, that detector's own text tower."""

    encoder: TransformerEncoder
    tower: OwlVitTextTower | None

    @classmethod
    def load(cls, encoder: str, layers: int | None, tower: str | None, device: str, runtime: str) -> "TextEncoders":
        return cls(
            TransformerEncoder(encoder, load_text_network(encoder, layers, device, runtime)),
            OwlVitTextTower(load_text_network(tower, None, device, runtime)) if tower else None,
        )

    def read(self, mentions: Sequence[Mention], progress: Progress = silent) -> TextFeatures:
        encoded = self.encoder.encode(mentions, progress)
        return TextFeatures(encoded, self.tower.read(mentions, progress) if self.tower else None)

    def require_readable(self, mention: Mention) -> None:
        self.encoder.windows.around(mention)

    @property
    def vocabulary(self) -> None:
        return None
