"""What every text encoder offers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from probe.text.mentions import Mention
from store.progress import Progress, silent
from store.records import Floats


@dataclass(frozen=True, eq=False)
class Encoded:
    """One mention.

    `sequence` has the last layer's vector for each of the word's tokens, and is all that the method's probe reads.
    `early` is their mean in a low layer, which holds the word with little context. `caption` is the last
    layer's mean over the whole caption.
    """

    tokens: tuple[str, ...]
    sequence: Floats
    early: Floats
    caption: Floats


class Encoder(Protocol):
    """Frozen. A grounded encoder saw pictures in its own training."""

    name: str
    width: int
    grounded: bool

    def encode(self, mentions: Sequence[Mention], progress: Progress = silent) -> list[Encoded]: ...
