"""Where a search looks: a gallery of photos with its index, and a filter."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

from numpy.typing import ArrayLike

from store import Regions
from store.index import Filter, Hits, PhotoBlock
from store.index.rows import Mask
from store.records import Floats, Ids


def no_pause() -> None:
    """The pause of a search that is never interrupted."""


class Index(Protocol):
    """What the stages ask of an index. `store.index.LiveIndex` describes each method."""

    @property
    def approximate(self) -> bool: ...

    def search(
        self,
        queries: Floats,
        k: int,
        where: Filter | None = None,
        exact: bool = False,
        *,
        effort: float | None = None,
        rescore: bool = True,
        near: Floats | None = None,
    ) -> list[Hits]: ...

    def search_photos(self, queries: Floats, k: int, where: Filter | None = None) -> list[Hits]: ...

    def gather(self, photo_ids: ArrayLike) -> PhotoBlock: ...

    def photos(self, where: Filter | None = None) -> Ids: ...

    def sample(self) -> PhotoBlock: ...

    def blocks(self, where: Filter | None = None, rows: int = ...) -> Iterator[PhotoBlock]: ...

    def allowed(self, block: PhotoBlock, where: Filter | None = None) -> Mask: ...


class Gallery(Protocol):
    """A whole collection through its index, or some photos in memory."""

    @property
    def index(self) -> Index: ...

    def boxes(self, photo_id: int) -> Floats | None:
        """(regions, 4), or None for a photo that has just been removed."""

    def size(self, photo_id: int) -> tuple[int, int]:
        """Width and height, which are 0 if unknown."""

    def regions(self, photo_id: int) -> Regions | None: ...


@dataclass(frozen=True)
class Scope:
    """`pause` is called between bounded steps of work; it may block, or raise to cancel.

    For a gallery that is part of a `collection`, that says how common a thing is, as it does in a search.
    """

    gallery: Gallery
    where: Filter = field(default_factory=Filter)
    exact: bool = False
    pause: Callable[[], None] = no_pause
    collection: Index | None = None

    @property
    def index(self) -> Index:
        return self.gallery.index

    @property
    def approximate(self) -> bool:
        return self.index.approximate and not self.exact


@dataclass(frozen=True, eq=False)
class Example:
    """One region with the rest of its photo. `photo` is that photo's id, if it is stored."""

    regions: Regions
    row: int
    photo: int | None = None
