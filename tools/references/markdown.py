"""The pieces of Markdown that the references are made of."""

import inspect
from collections.abc import Iterable, Sequence

GENERATED = "`make docs` writes this page from the code, so do not edit it."


def document(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"


def prose(docstring: str | None) -> str:
    return inspect.cleandoc(docstring or "")


def code(text: object) -> str:
    return f"`{text}`"


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Columns that are empty throughout are left out, and so is a table without rows."""
    columns = [column for column in zip(headers, *rows, strict=True) if any(column[1:])]
    lines = [
        "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in row) + " |"
        for row in zip(*columns, strict=True)
    ]
    return "\n".join([lines[0], "|---" * len(columns) + "|", *lines[1:]]) if lines else ""
