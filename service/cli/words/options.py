"""Options that the word commands share."""

from typing import Annotated

import typer

LayerOption = Annotated[int | None, typer.Option(min=1, help="An encoder's layer, from 1. Default: its last.")]
SeedOption = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]
