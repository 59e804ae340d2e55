"""The reference of what `import wordpatch` offers."""

import dataclasses
import inspect
import re
from typing import Any

from pydantic import BaseModel

import wordpatch
from service.notebook import Illustrated
from tools.references.markdown import GENERATED, code, document, prose, table
from tools.references.signatures import signature, type_name

_PACKAGES = ("store", "indexer", "probe", "service")
_SHARED_FROM = 5  # So many fields that a larger record has too are only named.


def page() -> str:
    things = {name: getattr(wordpatch, name) for name in sorted(wordpatch.__all__)}
    functions = {name: thing for name, thing in things.items() if inspect.isfunction(thing)}
    errors = {name: thing for name, thing in things.items() if name.endswith("Error")}
    records = {name: thing for name, thing in things.items() if _fields(thing)}
    classes = {name: thing for name, thing in things.items() if name not in functions | errors | records}
    return document(
        [
            "# Python reference",
            f"These are the names in `wordpatch`. [Python and notebooks](../python.md) has examples. {GENERATED}",
            "## Functions",
            "`Progress` is a function that gets the name of a stage, the steps done, and their total or 0.",
            *(block for name, each in functions.items() for block in (f"### {name}", *_function(name, each))),
            "## Classes",
            *(block for name, each in classes.items() for block in _class(name, each)),
            "## Requests and answers",
            *(block for name, each in records.items() for block in _record(name, each, records)),
            "## Errors",
            table(
                ("Error", "Is a kind of", "Means"),
                [(code(name), code(each.__base__.__name__), _own_prose(each)) for name, each in errors.items()],
            ),
        ]
    )


def _function(name: str, function: Any) -> list[str]:
    return [f"```python\n{signature(name, function)}\n```", prose(function.__doc__)]


def _class(name: str, cls: type) -> list[str]:
    """An answer is never made by hand, so its constructor is left out."""
    described = [prose(cls.__doc__)] if issubclass(cls, Illustrated) else _function(name, cls)
    return [f"### {name}", *described, _methods(cls)]


def _record(name: str, cls: type, records: dict[str, type]) -> list[str]:
    """What it inherits from another listed record, or shares with a larger one, is said there."""
    base = next((each for each in cls.__mro__[1:] if each in records.values()), None)
    own = [row for row in _fields(cls) if row not in _fields(base)]
    larger = [each for each in records.values() if len(_fields(each)) > len(_fields(cls)) and not issubclass(each, cls)]
    kin = max(larger, key=lambda each: len({*own} & {*_fields(each)}), default=cls)
    shared = [row for row in own if row in _fields(kin)]
    if kin is cls or len(shared) < _SHARED_FROM:
        shared = []
    return [
        f"### {name}",
        _own_prose(cls),
        f"It has all that {_link(base)} has." if base else "",
        f"It has these fields of {_link(kin)}: {', '.join(row[0] for row in shared)}." if shared else "",
        table(("Field", "Type", "Default", "Meaning"), [row for row in own if row not in shared]),
        _methods(cls, base),
    ]


def _link(cls: type) -> str:
    return f"[{cls.__name__}](#{cls.__name__.lower()})"


def _own_prose(cls: type) -> str:
    """A data class without a docstring is given its signature as one."""
    written = vars(cls).get("__doc__") or ""
    return "" if written.startswith(f"{cls.__name__}(") else prose(written)


def _fields(cls: Any) -> list[tuple[str, str, str, str]]:
    if dataclasses.is_dataclass(cls):
        return [(code(field.name), code(type_name(field.type)), "", "") for field in dataclasses.fields(cls)]
    if not (inspect.isclass(cls) and issubclass(cls, BaseModel)):
        return []
    return [
        (
            code(name),
            code(type_name(field.annotation)),
            "" if field.is_required() or isinstance(field.default, BaseModel) else code(repr(field.default)),
            field.description or "",
        )
        for name, field in cls.model_fields.items()
    ]


def _methods(cls: type, described_base: type | None = None) -> str:
    owners = [each for each in reversed(cls.__mro__) if each.__module__.partition(".")[0] in _PACKAGES]
    owners = [each for each in owners if not (described_base and issubclass(described_base, each))]
    members = {name: member for owner in owners for name, member in vars(owner).items()}
    items = []
    for name, member in members.items():
        function = member.fget if isinstance(member, property) else member
        if inspect.isfunction(function) and not re.match("_|model_", name):
            shown = name if isinstance(member, property) else signature(name, function, width=None)
            items.append(" ".join([f"- {code(shown)}{':' * bool(function.__doc__)}", *prose(function.__doc__).split()]))
    return "\n".join(items)
