"""What a release offers to programs: `wordpatch`'s names, what the manual's examples import, flags, and routes.

`python -m tests.released.surface FOLDER`, run at a release, records it. A recorded surface is never changed.
"""

import inspect
import json
import re
import sys
from importlib import import_module
from pathlib import Path

PACKAGES = ("store", "indexer", "probe", "service", "wordpatch")
_IMPORT = re.compile(rf"^from ((?:{'|'.join(PACKAGES)})(?:\.\w+)*) import (.+)", re.MULTILINE)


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


def resolve(address):
    module, _, name = address.partition(":")
    return getattr(import_module(module), name)


def _shown_in(page):
    """What the page's examples import, with those of its members that the page uses."""
    text = page.read_text(encoding="utf-8")
    used = {"()", "__init__", *re.findall(r"\.(\w+)", text)}
    for module, names in _IMPORT.findall(text):
        for address in (f"{module}:{name}" for name in names.split(", ")):
            yield address, {name: each for name, each in describe(resolve(address)).items() if name in used}


def _python():
    found = {f"wordpatch:{name}": describe(resolve(f"wordpatch:{name}")) for name in import_module("wordpatch").__all__}
    for page in [Path("README.md"), *sorted(Path("docs").rglob("*.md"))]:
        for address, members in _shown_in(page):
            found[address] = found.get(address, {}) | members
    return dict(sorted(found.items()))


if __name__ == "__main__":
    from typer.main import get_command

    from service.api import create_app
    from service.cli import app

    parts = {"python": _python(), "flags": flags(get_command(app)), "openapi": create_app().openapi()}
    for part, content in parts.items():
        Path(sys.argv[1], f"{part}.json").write_text(json.dumps(content, indent=1) + "\n")
