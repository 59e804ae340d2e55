"""Which photos a filter's root, folder and dates let through.

These come from the records and never from an index, so a photo that moves or gains a date is filtered
correctly at once, on every back end.
"""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from store.changes import Revision
from store.collection import Collection
from store.index.base import Filter
from store.records import Ids

_REMEMBERED_FILTERS = 32
_remembered: WeakKeyDictionary[Collection, dict[Filter, tuple[Revision, Ids]]] = WeakKeyDictionary()


def selected_photos(collection: Collection, where: Filter) -> Ids | None:
    """Ascending ids, or None if the filter has no condition on photos.

    While the answer stays the same, so does the array, so callers may cache by its identity.
    """
    where = replace(where, labels=(), min_confidence=None, folder=where.path_prefix or None)
    if where == Filter():
        return None
    remembered, revision = _remembered.setdefault(collection, {}), collection.revision()
    known = remembered.get(where)
    if known is None or known[0] != revision:
        if len(remembered) >= _REMEMBERED_FILTERS:
            remembered.clear()
        photos = np.array(sorted(_select(collection, where)), np.int64)
        known = remembered[where] = revision, known[1] if known and np.array_equal(known[1], photos) else photos
    return known[1]


def _select(collection: Collection, where: Filter) -> set[int]:
    conditions = [] if where.photos is None else [set(where.photos)]
    if where.root is not None or where.path_prefix:
        names = collection.names(where.path_prefix)
        conditions.append({photo for photo, root, _ in names if where.root in (None, root)})
    if where.taken_from is not None or where.taken_to is not None:
        conditions.append(set(collection.taken_between(where.taken_from, where.taken_to)))
    return set.intersection(*conditions)
