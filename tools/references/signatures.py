"""Signatures and types as a reader would write them. `repr` is longer, and differs between releases of Python."""

import inspect
from types import NoneType, UnionType
from typing import Annotated, Any, ForwardRef, Literal, Union, get_args, get_origin

from store.progress import Progress


def signature(name: str, function: Any, width: int | None = 100) -> str:
    """One that is longer than `width` gets a line for each parameter."""
    found, parts = inspect.signature(function), []
    for each in found.parameters.values():
        if each.name == "self":
            continue
        if each.kind is each.KEYWORD_ONLY and "*" not in parts:
            parts.append("*")
        part = f"{'**' * (each.kind is each.VAR_KEYWORD)}{each.name}: {type_name(each.annotation)}"
        default = getattr(each.default, "__name__", repr(each.default)).replace("<lambda>", "...")
        parts.append(part if each.default is each.empty else f"{part} = {default}")
    returned = "" if inspect.isclass(function) else f" -> {type_name(found.return_annotation)}"
    line = f"{name}({', '.join(parts)}){returned}"
    if width is None or len(line) <= width:
        return line
    return "\n".join([f"{name}(", *(f"    {part}," for part in parts), f"){returned}"])


def type_name(kind: Any) -> str:
    if kind == Progress:
        return "Progress"
    origin, inner = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return type_name(inner[0])
    if origin in (Union, UnionType):
        return " | ".join(map(type_name, inner))
    if origin is Literal:
        return " | ".join(map(repr, inner))
    if origin:
        return f"{origin.__name__}[{', '.join(map(type_name, inner))}]"
    if isinstance(kind, list):
        return f"[{', '.join(map(type_name, kind))}]"
    if isinstance(kind, ForwardRef):
        return kind.__forward_arg__
    if kind is ...:
        return "..."
    if kind is None or kind is NoneType:
        return "None"
    return kind if isinstance(kind, str) else kind.__name__
