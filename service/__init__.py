"""The ways in: the search engine, the REST API, the page and the command line."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from service.engine import Engine
    from service.indexing import index
    from service.training import train

_HOMES = {"Engine": "service.engine", "index": "service.indexing", "train": "service.training"}

__all__ = ["Engine", "index", "train"]


def __getattr__(name: str) -> Any:
    """On first use, since `wordpatch --help` imports this package and must stay quick."""
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(_HOMES[name]), name)
