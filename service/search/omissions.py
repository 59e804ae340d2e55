"""What a search could not judge or had to leave out, in sentences for the user."""

from dataclasses import replace

from store import Collection
from store.index import Filter
from store.index.selection import selected_photos
from store.records import IMAGE_TEXT
from store.wording import counted


def count_undated(collection: Collection, where: Filter) -> int:
    """The photos that pass the filter's root and folder, and that its dates drop because they have none."""
    if where.taken_from is None and where.taken_to is None:
        return 0
    every, dated = (selected_photos(collection, replace(where, taken_from=at, taken_to=None)) for at in (None, "0"))
    assert dated is not None
    return max((collection.counts().photos if every is None else len(every)) - len(dated), 0)


def undated_notes(count: int) -> list[str]:
    return [f"The date filter left out {counted(count, 'photo')} without a date."] if count else []


def unembedded_notes(collection: Collection, whole_photos: bool = False) -> list[str]:
    """For a probe that reads embeddings."""
    if (count := collection.counts().photos - collection.embedded(IMAGE_TEXT)) <= 0:
        return []
    effect = "cannot be ranked as whole photos" if whole_photos else "are judged by the detector alone"
    return [f"Photos without embeddings ({count:,}) {effect}. To add the embeddings, run `wordpatch upgrade`."]
