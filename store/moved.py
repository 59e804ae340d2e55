"""Keeping a released module path importable after the module has moved."""

import sys
from collections.abc import Mapping
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType


class _Redirect(MetaPathFinder, Loader):
    def __init__(self, homes: Mapping[str, str]) -> None:
        self._homes = homes

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self._homes else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(self._homes[module.__name__])


def redirect(homes: Mapping[str, str]) -> None:
    """Each key then imports as the very module that its value names, and only when it is asked for."""
    sys.meta_path.append(_Redirect(homes))
