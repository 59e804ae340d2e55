"""What the pipeline works with: a gallery of photos to search, and a scorer for each query."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from store import Regions
from store.index import Filter, Hits
from store.records import Floats


def no_pause() -> None:
    """For callers who have nothing else to do."""


class Gallery(Protocol):
    """A whole collection through its index, or some photos in memory."""

    @property
    def index(self) -> Any:
        """A LiveIndex, or something with its methods."""

    def boxes(self, photo_id: int) -> Floats | None:
        """(regions, 4), or None for a photo that has just been removed."""

    def regions(self, photo_id: int) -> Regions | None: ...


@dataclass(frozen=True)
class Scope:
    """Where to search. `pause` is called between bounded steps of work; it may block, or raise to cancel."""

    gallery: Gallery
    where: Filter = field(default_factory=Filter)
    exact: bool = False
    pause: Callable[[], None] = no_pause


@dataclass(frozen=True, eq=False)
class Example:
    """One region with the rest of its photo. `photo` is that photo's id, if it is stored."""

    regions: Regions
    row: int
    photo: int | None = None


class Scorer(Protocol):
    """One query, as a probe scores it."""

    def best(self, scope: Scope, depth: int) -> Hits:
        """Retrieve and rescore: the best `depth` patches with their photos, or fewer if no more match."""

    def probabilities(self, scores: Floats) -> Floats | None:
        """Never lower for a higher score. None without a calibration."""


class WordScorer(Scorer, Protocol):
    def score(self, scope: Scope, examples: Sequence[Example]) -> Floats:
        """The scores of these stored regions."""

    def refined(self, right: Sequence[Example], wrong: Sequence[Example]) -> "WordScorer":
        """The same query, drawn towards the right examples and away from the wrong ones."""
