"""Point at a word in a caption and get the image patches that it means.

import wordpatch

wordpatch.index("collection", "photos")
with wordpatch.Engine("collection") as engine:
    print(engine.search("he swings a [bat]").patches)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wordpatch.shadowing import require_own_packages

if TYPE_CHECKING:
    from service.audit.auditing import audit as audit
    from service.concepts.calls import Concepts as Concepts
    from service.concepts.calls import teach as teach
    from service.concepts.calls import teach_boxes as teach_boxes
    from service.datasets.found import find as find
    from service.datasets.queries import FindQuery as FindQuery
    from service.engine import Engine as Engine
    from service.grounding.photos import ground as ground
    from service.operations.indexing import Watcher as Watcher
    from service.operations.indexing import index as index
    from service.operations.training import train as train
    from service.operations.upgrade import upgrade as upgrade
    from service.schemas import *  # noqa: F403
    from service.search.queries import *  # noqa: F403
    from service.search.results import *  # noqa: F403
    from store.errors import *  # noqa: F403

require_own_packages()

_EXPORTS = {
    "service.engine": "Engine",
    "service.operations.indexing": "index Indexed Watcher",
    "service.operations.upgrade": "upgrade Upgraded",
    "service.operations.training": "train Trained",
    "service.schemas": "Hit PatchDetails PatchRecord ReadQuery",
    "service.search.queries": "PatchFilter SearchOptions SearchQuery",
    "service.search.results": "Patches SearchResult",
    "service.api.routes.search": "BatchRequest BatchResult",
    "service.datasets.found": "find Found",
    "service.datasets.queries": "FindQuery",
    "service.datasets.schemas": "FindResult Match",
    "service.datasets.destination": "Saved",
    "service.concepts.calls": "teach teach_boxes Concepts",
    "service.concepts.schemas": "SetSummary ConceptDetails Estimate ReviewPatches ReviewState",
    "service.audit.auditing": "audit",
    "service.audit.schemas": "Audit Finding",
    "service.grounding.photos": "ground",
    "service.grounding.schemas": "Grounding Thing",
    "service.evaluation": "evaluate evaluate_boxes EvaluationQuery EvaluationRequest EvaluationResult Outcome",
    "service.evaluation.boxes.schemas": "BoxEvaluation BoxFigures ClassFigures Cut Miss",
    "store.errors": "BusyError DamagedError InvalidInputError MissingExtraError NewerFormatError NotFoundError "
    "NotReadyError OverloadedError SpaceMismatchError TooLargeError UnavailableError WordpatchError",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """On first use, since `wordpatch --help` imports this package and must stay quick."""
    if name not in _HOMES:
        raise AttributeError(f"module 'wordpatch' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
