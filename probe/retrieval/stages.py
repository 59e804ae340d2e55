"""The stages that a probe supplies for a query, and that the pipeline composes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from probe.reading.parts import Clause
from probe.retrieval.calibration import Calibration
from probe.retrieval.scope import Scope
from store.index import Hits, PhotoBlock
from store.records import Floats

FIRST_DEPTH = 64
"""How many hits the first search is for. Later pages search deeper."""


@dataclass(frozen=True, eq=False)
class Candidates:
    """What the index proposes. A photo is proposed under the id of its first patch.

    With `shortlist`, the rescorer may pass over regions that are far behind the best of their photo.
    `more` takes the best hits so far, and gives further candidates, or None when there is no need of any.
    """

    hits: Hits
    shortlist: bool = False
    more: Callable[[Hits], "Candidates | None"] = lambda _: None


class Retriever(Protocol):
    def __call__(self, scope: Scope, depth: int) -> Candidates | None:
        """Candidates for the best `depth` hits. None has the rescorer go through every photo."""


class Rescorer(Protocol):
    def __call__(self, scope: Scope, candidates: Candidates | None, needed: int) -> Hits:
        """Final scores, in any order, for at least `needed` patches if the candidates hold as many."""


class Inspector(Protocol):
    def __call__(self, scope: Scope, best: Hits) -> Hits:
        """The best hits again, in any order, with scores that also weigh their own pixels."""


class CloseUps(Protocol):
    def __call__(self, scope: Scope, areas: Sequence[tuple[int, Floats]]) -> list[Floats | None]:
        """The embedder's unit vector of each box of a photo, given by its id. None where there are no pixels."""


class WordFits(Protocol):
    """The embedder's cosines to some words."""

    def in_regions(self, block: PhotoBlock) -> Floats:
        """(words, regions)."""

    def in_close_up(self, vector: Floats) -> Floats: ...


class Witness(NamedTuple):
    """The patch that is a clause's other thing, and the chance that it lies to the hit as the clause says or denies."""

    clause: Clause
    patch: int
    chance: float


@dataclass(frozen=True)
class Stages:
    """Without `rescore`, the index's scores are final. `calibrate` never gives less for a higher score.

    `explain` gives each hit's witnesses.
    """

    retrieve: Retriever
    rescore: Rescorer | None = None
    inspect: Inspector | None = None
    calibrate: Calibration | Callable[[Floats], Floats] | None = None
    explain: Callable[[Hits], list[list[Witness]]] | None = None


class Term(Protocol):
    """A word in its caption, as a probe has read it."""

    @property
    def tokens(self) -> tuple[str, ...]:
        """The word's."""

    def stages(self, scope: Scope) -> Stages: ...
