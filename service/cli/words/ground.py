"""wordpatch words ground"""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli.common import (
    DEFAULT_COLLECTION,
    CollectionOption,
    Device,
    DeviceOption,
    JsonOption,
    note,
    print_json,
    print_table,
    progress_bar,
    say,
)
from service.cli.words.options import LayerOption, SeedOption

if TYPE_CHECKING:
    from service.operations.words.grounding import Grounded


def ground(
    vectors: Annotated[
        list[str],
        typer.Argument(help="A file of vectors or an encoder; or LANGUAGE=VECTORS for each of several languages."),
    ],
    out: Annotated[
        Path, typer.Option("--out", "-o", help="With several VECTORS, the language is added: grounded.de.txt.")
    ] = Path("grounded.txt"),
    captions: Annotated[
        list[str] | None,
        typer.Option(metavar="[LANGUAGE=]FILE", help="Repeatable. One language may use the collection's own."),
    ] = None,
    directory: CollectionOption = DEFAULT_COLLECTION,
    vocabulary: Annotated[
        Path | None, typer.Option(help="For an encoder: words to write besides the captions', one a line.")
    ] = None,
    benchmark: Annotated[
        list[str] | None, typer.Option(help="For an encoder: write this benchmark's words too. Repeatable.")
    ] = None,
    units: Annotated[int, typer.Option(min=1, max=8192, help="Of each language's LSTM.")] = 512,
    target_width: Annotated[int, typer.Option(min=1, help="Principal axes kept of the photos' features.")] = 256,
    epochs: Annotated[int, typer.Option(min=1, help="At most; training stops when validation stalls.")] = 20,
    batch_size: Annotated[int, typer.Option(min=1, help="Captions in a step.")] = 256,
    learning_rate: Annotated[float, typer.Option(min=0, max=1, help="NAdam's.")] = 1e-3,
    seed: SeedOption = 0,
    layer: LayerOption = None,
    device: DeviceOption = Device.AUTO,
    as_json: JsonOption = False,
) -> None:
    """Align word vectors with a collection's photos, and write them in word2vec's text form."""
    from service.operations.words.languages import plan_languages

    plans = plan_languages(vectors, captions or [], out)  # First, so that a mistake is named before torch loads.

    from probe.words.grounding import SCHEDULE
    from service.operations.words.grounding import ground_words

    with progress_bar() as progress:
        grounded = ground_words(
            directory,
            plans,
            vocabulary=vocabulary,
            benchmarks=benchmark or [],
            schedule=replace(SCHEDULE, epochs=epochs, batch_size=batch_size, learning_rate=learning_rate, seed=seed),
            units=units,
            target_width=target_width,
            layer=layer,
            device=device,
            progress=progress,
        )
    for file, names in grounded.unmatched.items():
        note(f"{file}: {len(names):,} names match no single photo, such as {names[0]!r}.")
    if as_json:
        print_json(asdict(grounded) | {"unmatched": {file: len(names) for file, names in grounded.unmatched.items()}})
    else:
        _print(grounded)


def _print(grounded: "Grounded") -> None:
    rows = (
        [each.language, f"{each.captions:,}", f"{each.token_coverage:.1%}", f"{each.explained:.1%}"]
        for each in grounded.languages
    )
    print_table(["language", "captions", "tokens with a vector", "held-out variance explained"], rows)
    say(f"\nKept step {grounded.best_step} of {grounded.steps}, on {grounded.photos:,} photos.")
    for file, count in grounded.written.items():
        say(f"Wrote {count:,} words to {file}")
    if all(each.explained <= 0 for each in grounded.languages):
        note("The captions predict held-out photos no better than their mean. Try more --epochs or more photos.")
