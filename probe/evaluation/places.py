"""Where a query's own region, and the first of its category, stand among the hits."""

from collections.abc import Iterable
from dataclasses import dataclass

from probe.model import Probe
from probe.retrieval.galleries import MemoryGallery
from probe.retrieval.pipeline import ranking
from probe.retrieval.scope import Scope
from probe.retrieval.selection import Selection
from probe.retrieval.stages import Term
from store import Collection


@dataclass(frozen=True)
class Target:
    id: int
    photo: int
    label: str


@dataclass(frozen=True)
class Places:
    """Counted from 1; None where it was not found."""

    own: int | None
    category: int | None
    first_id: int | None


def places_in(hits: Iterable[tuple[int, str]], own_id: int, own_label: str) -> Places:
    """`hits` are patch ids with their labels, best first. An empty label matches nothing."""
    category = first = None
    for place, (patch_id, label) in enumerate(hits, start=1):
        first = patch_id if first is None else first
        if category is None and (patch_id == own_id or (own_label and label == own_label)):
            category = place
        if patch_id == own_id:
            return Places(place, category, first)
    return Places(None, category, first)


class TargetGallery:
    """The method's gallery: only the queries' own regions compete, and overlapping ones do so too."""

    def __init__(self, collection: Collection, probe: Probe, targets: Iterable[Target]) -> None:
        by_id = {target.id: target for target in targets}
        photos = sorted({target.photo for target in by_id.values()})
        self._labels = {target.id: target.label for target in by_id.values()}
        stored = (entry for photo in photos for entry in collection.scan(photo, photo + 1))
        self._gallery = MemoryGallery(probe, stored, only=by_id)

    def __len__(self) -> int:
        return len(self._gallery.ids)

    def places(self, term: Term, target: Target) -> Places:
        scope = Scope(self._gallery)
        hits = ranking(term.stages(scope), scope, Selection(max_overlap=1))
        return places_in(((hit.id, self._labels[hit.id]) for hit in hits), target.id, target.label)
