"""Text encoders, pairs, the probe and its training, recall, the study and the word benchmarks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from store import Collection


def load_published(collection: "Collection") -> Any:
    """The collection's own probe. Its code is imported only now, since `wordpatch --help` imports this package."""
    return import_module("probe.published").load_published(collection)
