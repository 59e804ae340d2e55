"""A collection on disk: LMDB records, a FAISS index derived from them, and a manifest."""

import os
import sys

from store.collection import Collection
from store.errors import WordpatchError
from store.records import FeatureSpace, Patch, Photo, Regions, StoredPhoto
from store.writer import Writer

# Idle OpenMP threads otherwise spin, which wastes a shared machine's CPU. Nothing above has loaded OpenMP.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
if sys.platform == "darwin":  # PyTorch and FAISS each bring an OpenMP there, and the second to load aborts.
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")

__all__ = ["Collection", "FeatureSpace", "Patch", "Photo", "Regions", "StoredPhoto", "WordpatchError", "Writer"]
