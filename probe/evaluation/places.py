"""Where a query's own regions, and the first of their category, stand among the hits."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from probe.model import Probe
from probe.retrieval.galleries import MemoryGallery
from probe.retrieval.pipeline import ranking
from probe.retrieval.scope import Scope
from probe.retrieval.selection import Ranked, Selection
from probe.retrieval.stages import Term
from store import Collection


@dataclass(frozen=True)
class Target:
    id: int
    photo: int
    label: str


@dataclass(frozen=True)
class Places:
    """Counted from 1; None where it was not found. `ranks` has the targets that were found, by id."""

    ranks: Mapping[int, int]
    category: int | None
    first_id: int | None

    @property
    def own(self) -> int | None:
        return min(self.ranks.values(), default=None)


def places_in(hits: Iterable[tuple[int, str]], targets: Sequence[Target]) -> Places:
    """`hits` are patch ids with their labels, best first. An empty label matches nothing."""
    ids, labels = {target.id for target in targets}, {target.label for target in targets} - {""}
    ranks, category, first = dict[int, int](), None, None
    for place, (patch_id, label) in enumerate(hits, start=1):
        first = patch_id if first is None else first
        if category is None and (patch_id in ids or label in labels):
            category = place
        if patch_id in ids:
            ranks[patch_id] = place
            if len(ranks) == len(ids):
                break
    return Places(ranks, category, first)


class TargetGallery:
    """The method's gallery: only the queries' own regions compete, and overlapping ones do so too."""

    def __init__(self, collection: Collection, probe: Probe, targets: Iterable[Target]) -> None:
        by_id = {target.id: target for target in targets}
        photos = sorted({target.photo for target in by_id.values()})
        self._labels = {target.id: target.label for target in by_id.values()}
        stored = (entry for photo in photos for entry in collection.scan(photo, photo + 1))
        self.gallery = MemoryGallery(probe, stored, only=by_id)

    def __len__(self) -> int:
        return len(self.gallery.ids)

    def places(self, term: Term, target: Target) -> Places:
        scope = Scope(self.gallery)
        hits = ranking(term.stages(scope), scope, Selection(max_overlap=1))
        return places_in(self.labelled(hits), [target])

    def labelled(self, hits: Iterable[Ranked]) -> Iterator[tuple[int, str]]:
        return ((hit.id, self._labels[hit.id]) for hit in hits)
