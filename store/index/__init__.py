"""The search index, derived from the records through a probe's visual side."""

from store.index.base import Filter, Hits
from store.index.codes.table import PhotoBlock
from store.index.faiss.hardware import faiss_device
from store.index.freshness import Lag, index_lag
from store.index.live import LiveIndex
from store.index.projection import CodingProjection, PhotoCodes, Projection
from store.index.publishing import publish, update_index, verify_index

__all__ = [
    "CodingProjection",
    "Filter",
    "Hits",
    "Lag",
    "LiveIndex",
    "PhotoBlock",
    "PhotoCodes",
    "Projection",
    "faiss_device",
    "index_lag",
    "publish",
    "update_index",
    "verify_index",
]
