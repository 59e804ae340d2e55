"""What a release offers to programs: Python names with their parameters, flags, and routes.

`python -m tests.released.surface FOLDER`, run at a release, records it. A recorded surface is never changed.
"""

import dataclasses
import inspect
import json
import re
import sys
import typing
from importlib import import_module
from pathlib import Path

PACKAGES = ("store", "indexer", "probe", "service", "wordpatch")
SHOWN_IN_DOCS = (
    "indexer.ray_detection:on_ray",
    "probe.model:RECIPES",
    "probe.losses:LOSSES",
    "store.index.base:BACKENDS",
    "store.index.base:Backend",
)
SCHEMAS_AND_ERRORS = ("service.schemas", "service.evaluation.schemas", "store.errors")


def parameters(function):
    """Each as name, kind, and whether it may be left out."""
    found = inspect.signature(function).parameters.values()
    return [
        f"{each.name} {each.kind.name} {'required' if each.default is each.empty else 'optional'}" for each in found
    ]


def describe(thing):
    if not inspect.isclass(thing):
        return {"()": parameters(thing)} if inspect.isfunction(thing) else {}
    members = {}
    for name, member in _members(thing):
        function = getattr(member, "__func__", member)
        members[name] = parameters(function) if inspect.isfunction(function) else None
    fields = getattr(thing, "model_fields", None) or getattr(thing, "__dataclass_fields__", {})
    return members | dict.fromkeys(fields)


def flags(command, path="wordpatch"):
    """Each command's options by all their spellings, and its arguments in order."""
    names = [name for each in command.params for name in (*each.opts, *each.secondary_opts)]
    found = {path: {"names": names, "required": [each.opts[0] for each in command.params if each.required]}}
    for name, inner in getattr(command, "commands", {}).items():
        found |= flags(inner, f"{path} {name}")
    return found


def _ours(thing):
    return getattr(thing, "__module__", "").partition(".")[0] in PACKAGES


def _members(cls):
    owners = filter(_ours, reversed(cls.__mro__))
    members = {name: member for owner in owners for name, member in vars(owner).items()}
    return [(name, member) for name, member in members.items() if re.fullmatch(r"(?!_|model_)\w+|__init__", name)]


def _types_used(thing):
    holders = [thing]
    if inspect.isclass(thing):
        for _, member in _members(thing):
            holders += [getattr(member, name, None) for name in ("__func__", "fget", "func")] + [member]
    pending = [hint for holder in holders for hint in getattr(holder, "__annotations__", {}).values()]
    if dataclasses.is_dataclass(thing):
        pending += [field.type for field in dataclasses.fields(thing)]
    while pending:
        hint = pending.pop()
        pending += hint if isinstance(hint, list) else typing.get_args(hint)
        if inspect.isclass(hint) and _ours(hint):
            yield hint


def _python():
    pending = list(SHOWN_IN_DOCS)
    for file in (file for package in PACKAGES for file in Path(package).rglob("__init__.py")):
        module = import_module(".".join(file.parent.parts))
        defined = [name for name, value in vars(module).items() if _ours(value) and not name.startswith("_")]
        pending += [f"{module.__name__}:{name}" for name in getattr(module, "__all__", defined)]
    for module in map(import_module, SCHEMAS_AND_ERRORS):
        pending += [
            f"{module.__name__}:{n}" for n, value in vars(module).items() if inspect.isclass(value) and _ours(value)
        ]
    found = {}
    while pending:
        if (address := pending.pop()) not in found:
            module, _, name = address.partition(":")
            thing = getattr(import_module(module), name)
            found[address] = describe(thing)
            pending += [f"{used.__module__}:{used.__name__}" for used in _types_used(thing)]
    return dict(sorted(found.items()))


if __name__ == "__main__":
    from typer.main import get_command

    from service.api import create_app
    from service.cli import app

    parts = {"python": _python(), "flags": flags(get_command(app)), "openapi": create_app().openapi()}
    for part, content in parts.items():
        Path(sys.argv[1], f"{part}.json").write_text(json.dumps(content, indent=1) + "\n")
