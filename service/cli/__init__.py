"""The wordpatch command. Each module registers its commands, and imports what is heavy only when one runs."""

import os
import sys
from importlib import import_module

import typer

from service.cli.common import note
from store.errors import WordpatchError

_MODULES = (
    "photos.demo",
    "photos.index",
    "photos.upgrade",
    "photos.importing",
    "photos.captions",
    "photos.download",
    "photos.export",
    "probes.train",
    "queries.search",
    "queries.ground",
    "queries.find",
    "queries.concepts",
    "queries.audit",
    "probes.evaluate",
    "operations.serve",
    "operations.manage",
    "operations.backend",
    "probes.study",
    "words",
)

app = typer.Typer(
    help="Point at a word in a caption and get the image patches that it means.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.callback()(lambda: None)
for _module in _MODULES:
    import_module(f"service.cli.{_module}").register(app)


def main() -> None:
    if claims := os.environ.get("WORDPATCH_PROCESS_IDS"):  # The Docker image sets it.
        from store.machine.process_ids import continue_with_unique_id

        continue_with_unique_id(claims)
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        app(prog_name="wordpatch")
    except (WordpatchError, OSError) as error:
        note(f"Error: {error}")
        sys.exit(1)
