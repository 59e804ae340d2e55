"""Our four inner packages have common names, which a user's own files may have too."""

import sys
from importlib.util import find_spec
from pathlib import Path

_PACKAGES = ("store", "indexer", "probe", "service")


def require_own_packages() -> None:
    home = Path(__file__).resolve().parents[1]
    for name in _PACKAGES:
        if name in sys.modules:
            origin = getattr(sys.modules[name], "__file__", None)
        else:
            origin = getattr(find_spec(name), "origin", None)
        if origin and Path(origin).resolve() != home / name / "__init__.py":
            raise ImportError(
                f"{origin} hides wordpatch's own '{name}' package. Rename it, or run Python from another folder."
            )
