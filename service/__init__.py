"""The ways in: the search engine, the REST API, the page and the command line."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from store.moved import redirect

if TYPE_CHECKING:
    from service.engine import Engine
    from service.operations.indexing import index
    from service.operations.training import train

_HOMES = {"Engine": "service.engine", "index": "service.operations.indexing", "train": "service.operations.training"}

redirect(
    {
        "service.indexing": "service.operations.indexing",
        "service.searcher": "service.search.searcher",
        "service.training": "service.operations.training",
    }
)

__all__ = ["Engine", "index", "train"]


def __getattr__(name: str) -> Any:
    """On first use, since `wordpatch --help` imports this package and must stay quick."""
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(_HOMES[name]), name)
