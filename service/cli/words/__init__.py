"""wordpatch words evaluate, list and ground"""

import typer

from service.cli.words.evaluate import evaluate, list_benchmarks
from service.cli.words.ground import ground


def register(app: typer.Typer) -> None:
    words = typer.Typer(help="Word benchmarks, and visual grounding of word vectors.", no_args_is_help=True)
    words.command()(evaluate)
    words.command("list")(list_benchmarks)
    words.command()(ground)
    app.add_typer(words, name="words")
