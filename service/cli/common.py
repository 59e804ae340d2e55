"""Options and output that the commands share. Nothing here may import torch or FAISS."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from rich import box
from rich import progress as bars
from rich.console import Console
from rich.table import Table
from rich.text import Text

from store.progress import Progress

DEFAULT_COLLECTION = Path("collection")


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"


class Runtime(StrEnum):
    AUTO = "auto"
    TORCH = "torch"
    ONNX = "onnx"


RuntimeOption = Annotated[
    Runtime, typer.Option(envvar="WORDPATCH_RUNTIME", help="For the text encoders; torch is the float32 reference.")
]
CollectionOption = Annotated[
    Path, typer.Option("--collection", "-c", envvar="WORDPATCH_COLLECTION", help="The collection's folder.")
]
DeviceOption = Annotated[Device, typer.Option(envvar="WORDPATCH_DEVICE", help="auto uses a GPU if there is one.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]
WaitOption = Annotated[float, typer.Option(min=0, help="Seconds to wait for another writer to finish.")]


def _console(stderr: bool = False) -> Console:
    # Markup is off because file names and captions are users' text.
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 1000
    return console


def _visible(text: str) -> str:
    """Control characters in a name would otherwise drive the terminal."""
    return "".join(char if char >= " " and not "\x7f" <= char <= "\x9f" else repr(char)[1:-1] for char in text)


def say(message: str) -> None:
    """A result, on standard output."""
    _console().print("\n".join(map(_visible, message.split("\n"))), soft_wrap=True)


def note(message: str) -> None:
    """A remark or an error, on standard error."""
    _console(stderr=True).print("\n".join(map(_visible, message.split("\n"))), soft_wrap=True)


def print_json(value: Any) -> None:
    json.dump(value, sys.stdout, indent=2, default=str)
    sys.stdout.write("\n")


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(Text(_visible(header)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(_visible(str(cell))) for cell in row))
    _console().print(table)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """One bar for each stage, on standard error. A log gets a line for each tenth instead."""
    console = _console(stderr=True)
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
    )
    tasks: dict[str, bars.TaskID] = {}
    logged: dict[str, int] = {}
    with bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as display:

        def report(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = display.add_task(stage)
            display.update(tasks[stage], completed=done, total=total or None)
            if not console.is_terminal and total and logged.get(stage, 0) != 10 * done // total:
                logged[stage] = 10 * done // total
                note(f"{stage}: {done}/{total}")

        yield report
