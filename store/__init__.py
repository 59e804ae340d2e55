"""A collection on disk: LMDB records, a FAISS index derived from them, and a manifest."""

from store.collection import Collection
from store.errors import WordpatchError
from store.records import FeatureSpace, Patch, Photo, Regions, StoredPhoto
from store.writer import Writer

__all__ = ["Collection", "FeatureSpace", "Patch", "Photo", "Regions", "StoredPhoto", "WordpatchError", "Writer"]
