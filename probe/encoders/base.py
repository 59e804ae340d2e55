"""What every text encoder offers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from probe.text.mentions import Mention
from store.progress import Progress, silent
from store.records import Floats


@dataclass(frozen=True, eq=False)
class Encoded:
    """The vectors of one mention.

    `sequence`, (tokens, width), is the last layer's vector for each of the word's tokens. The paper's probe reads it.
    `early` is their mean in a low layer, which holds the word with little context. `caption` is the last
    layer's mean over the whole caption.
    """

    tokens: tuple[str, ...]
    sequence: Floats
    early: Floats
    caption: Floats


class Encoder(Protocol):
    """A frozen text model. `grounded` says whether it was trained with pictures."""

    name: str
    width: int
    grounded: bool

    def encode(self, mentions: Sequence[Mention], progress: Progress = silent) -> list[Encoded]: ...
