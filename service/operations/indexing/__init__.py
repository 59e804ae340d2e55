"""The index command's work: photos and captions in, a searchable collection out."""

from service.operations.indexing.run import Indexed, index
from service.operations.indexing.watching import Watcher

__all__ = ["Indexed", "Watcher", "index"]
