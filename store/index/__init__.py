"""The search index, derived from the records through a probe's visual side."""

from store.index.base import Filter, Hits, Projection
from store.index.live import LiveIndex
from store.index.publishing import publish, update_index

__all__ = ["Filter", "Hits", "LiveIndex", "Projection", "publish", "update_index"]
