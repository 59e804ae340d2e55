"""From an index's hits to a page of patches: duplicates last, a cap for each photo, an offset."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from service import limits
from service.schemas import Hit, PatchFilter, SearchOptions
from store import Collection, Patch
from store.boxes import overlaps
from store.index import Filter, Hits

Scored = tuple[Patch, float]


def index_filter(where: PatchFilter) -> Filter:
    return Filter(tuple(where.labels), where.root, where.folder, where.min_confidence)


def first_depth(options: SearchOptions) -> int:
    """Deep enough that one index search nearly always fills the page."""
    return 2 * (options.offset + options.k) + 2


def page(
    collection: Collection, hits: Hits, deeper: Callable[[int], Hits], options: SearchOptions
) -> tuple[list[Hit], int | None]:
    """The page, and the next one's offset. `hits` are the best `first_depth`; `deeper(n)` gives the best n."""
    stop, depth = options.offset + options.k, first_depth(options)
    while True:
        chosen = _choose(_records(collection, hits, stop + 1), stop + 1, options, exhausted=len(hits) < depth)
        if len(chosen) > stop or len(hits) < depth:
            break
        depth *= 4
        hits = deeper(depth)
    shown = [Hit(**Hit.fields_of(patch), score=score) for patch, score in chosen[options.offset : stop]]
    return shown, stop if len(chosen) > stop and stop <= limits.OFFSET else None


def _records(collection: Collection, hits: Hits, step: int) -> Iterator[Scored]:
    """Read only as far as they are wanted. A patch that was removed a moment ago has no record, and drops out."""
    for start in range(0, len(hits), step):
        patches = collection.patches(hits.ids[start : start + step].tolist())
        scores = hits.scores[start : start + step].tolist()
        yield from ((patch, score) for patch, score in zip(patches, scores, strict=True) if patch)


def _choose(scored: Iterator[Scored], wanted: int, options: SearchOptions, exhausted: bool) -> list[Scored]:
    taken: dict[int, list[Patch]] = defaultdict(list)
    chosen: list[Scored] = []
    duplicates: list[Scored] = []

    def take(patch: Patch, score: float) -> None:
        if len(taken[patch.photo.id]) < (options.per_photo or wanted):
            taken[patch.photo.id].append(patch)
            chosen.append((patch, score))

    for patch, score in scored:
        better = [other.box for other in taken[patch.photo.id]]
        if better and overlaps(patch.box, better).max() > options.max_overlap:
            duplicates.append((patch, score))
        else:
            take(patch, score)
        if len(chosen) == wanted:
            return chosen
    for patch, score in duplicates if exhausted else ():
        take(patch, score)
    return chosen[:wanted]
