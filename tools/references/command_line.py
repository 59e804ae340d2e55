"""The reference of the commands and their options."""

import inspect
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import Any, get_args

from typer.main import get_command

from service.cli import app
from tools.references.markdown import GENERATED, code, document, prose, table

_PLACEHOLDERS = {Path: "PATH", int: "N", float: "X", str: "TEXT", bool: ""}


def commands(group: Any = None, path: str = "wordpatch") -> Iterator[tuple[str, Any]]:
    """Each with its full name, such as `wordpatch mirror follow`."""
    for name, command in (group or get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


def page() -> str:
    found = dict(commands())
    summaries = [
        (f"[{code(name)}](#{name.replace(' ', '-')})", prose(command.help).partition("\n\n")[0])
        for name, command in found.items()
    ]
    return document(
        [
            "# Command line reference",
            f"A command's `--help` says the same as its section here. {GENERATED}",
            table(("Command", "Does"), summaries),
            *(block for name, command in found.items() for block in _section(name, command)),
        ]
    )


def _section(name: str, command: Any) -> list[str]:
    declared = inspect.signature(command.callback).parameters
    usage, rows = [name], []
    for parameter in command.params:
        kind, default = declared[parameter.name].annotation, declared[parameter.name].default
        if parameter.param_type_name == "argument":
            spelled = parameter.name.upper() + "..." * ("list[" in str(kind))
            usage.append(spelled if parameter.required else f"[{spelled}]")
        else:
            flags = ", ".join([*sorted(parameter.opts, key=len), *parameter.secondary_opts])
            spelled = f"{flags} {parameter.metavar or _placeholder(kind)}".strip()
        variable = f" {code(parameter.envvar)} sets it too." if parameter.envvar else ""
        rows.append((code(spelled), _default(default), (parameter.help or "") + variable))
    return [
        f"## {name}",
        prose(command.help),
        f"```\n{' '.join(usage)} [OPTIONS]\n```",
        table(("Argument or option", "Default", "Meaning"), rows),
    ]


def _placeholder(kind: Any) -> str:
    if inner := get_args(kind):
        return _placeholder(inner[0])
    return "|".join(choice.value for choice in kind) if issubclass(kind, Enum) else _PLACEHOLDERS[kind]


def _default(value: object) -> str:
    if value is None or value is False or value is inspect.Parameter.empty:
        return ""
    return "on" if value is True else code(f"{value:g}" if isinstance(value, float) else value)
