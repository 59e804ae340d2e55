"""The reference of the commands and their options."""

import inspect
from collections import Counter
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import Any, get_args

from typer.main import get_command

from service.cli import app
from tools.references.markdown import GENERATED, code, document, prose, table

_PLACEHOLDERS = {Path: "PATH", int: "N", float: "X", str: "TEXT", bool: ""}
_SHARED_FROM = 3  # An option that so many commands take, with one default and meaning, is described once.

Row = tuple[str, str, str]


def commands(group: Any = None, path: str = "wordpatch") -> Iterator[tuple[str, Any]]:
    """Each with its full name, such as `wordpatch mirror follow`. A group is one if it does something alone."""
    for name, command in (group or get_command(app)).commands.items():
        if getattr(command, "invoke_without_command", True):
            yield f"{path} {name}", command
        if hasattr(command, "commands"):
            yield from commands(command, f"{path} {name}")


def page() -> str:
    found = dict(commands())
    links = [f"[{code(name.removeprefix('wordpatch '))}](#{name.replace(' ', '-')})" for name in found]
    uses = Counter(row for command in found.values() for each, row in _rows(command) if not _is_argument(each))
    shared = [row for row, count in uses.most_common() if count >= _SHARED_FROM]
    return document(
        [
            "# Command line reference",
            f"`wordpatch --help` sums up the commands, and each one's `--help` says the same as this page. {GENERATED}",
            f"The commands are {', '.join(links)}.",
            "## Shared options",
            "Each command's section says which of these it takes.",
            table(("Option", "Default", "Meaning"), shared),
            *(block for name, command in found.items() for block in _section(name, command, shared)),
        ]
    )


def _section(name: str, command: Any, shared: list[Row]) -> list[str]:
    rows, usage = list(_rows(command)), [name]
    for parameter, (spelled, *_) in rows:
        if _is_argument(parameter):
            usage.append(spelled.strip("`") if parameter.required else f"[{spelled.strip('`')}]")
    taken = ", ".join(code(min(parameter.opts, key=len)) for parameter, row in rows if row in shared)
    return [
        f"## {name}",
        prose(command.help),
        f"```\n{' '.join(usage)} [OPTIONS]\n```",
        table(("Argument or option", "Default", "Meaning"), [row for _, row in rows if row not in shared]),
        taken and f"[Shared options](#shared-options): {taken}.",
    ]


def _rows(command: Any) -> Iterator[tuple[Any, Row]]:
    """Each argument and option, with its spelling, default and meaning."""
    declared = inspect.signature(command.callback).parameters
    for parameter in command.params:
        kind, default = declared[parameter.name].annotation, declared[parameter.name].default
        if _is_argument(parameter):
            spelled = parameter.name.upper() + "..." * ("list[" in str(kind))
        else:
            flags = ", ".join([*sorted(parameter.opts, key=len), *parameter.secondary_opts])
            spelled = f"{flags} {parameter.metavar or _placeholder(kind)}".strip()
        variable = f" {code(parameter.envvar)} sets it too." if parameter.envvar else ""
        yield parameter, (code(spelled), _default(default), (parameter.help or "") + variable)


def _is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")


def _placeholder(kind: Any) -> str:
    if inner := get_args(kind):
        return _placeholder(inner[0])
    return "|".join(choice.value for choice in kind) if issubclass(kind, Enum) else _PLACEHOLDERS[kind]


def _default(value: object) -> str:
    if value is None or value is False or value is inspect.Parameter.empty:
        return ""
    return "on" if value is True else code(f"{value:g}" if isinstance(value, float) else value)
