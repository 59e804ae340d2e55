"""wordpatch words ground."""

import re
from dataclasses import replace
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
from store.errors import InvalidInputError, NotReadyError

if TYPE_CHECKING:
    from store import Collection, StoredPhoto

LayerOption = Annotated[int | None, typer.Option(min=1, help="An encoder's layer, from 1. Default: its last.")]
SeedOption = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]
_LABELLED = re.compile(r"([\w-]+)=(.+)", re.DOTALL)
_ANY = "default"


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
    named, files = _by_language(vectors, "VECTORS"), _by_language(captions or [], "--captions")
    vectors_of = _pair_up(named, files)
    outputs = _outputs(out, named, [*named.values(), *files.values()])

    from probe.encoders.torch_network import torch_device
    from probe.words import grounding
    from probe.words.benchmarks import load_benchmarks
    from probe.words.sources import open_source
    from probe.words.targets import photo_targets
    from probe.words.writing import write_grounded
    from store import Collection
    from store.text import read_text

    extra = {word for each in load_benchmarks(benchmark or [])[0] for word in each.words}
    extra |= {line.strip() for line in read_text(vocabulary).splitlines()} - {""} if vocabulary else set()
    schedule = replace(grounding.SCHEDULE, epochs=epochs, batch_size=batch_size, learning_rate=learning_rate, seed=seed)
    with Collection(directory) as collection, progress_bar() as progress:
        texts = {language: _captions(collection, files.get(language)) for language in vectors_of}
        photos = list({photo.id: photo for each in texts.values() for photo in each}.values())
        targets = photo_targets(collection, photos, target_width, progress)
        sources = {name: open_source(name, layer, device, progress) for name in set(named.values())}
        languages = [
            grounding.prepare_language(language, [texts[language].get(photo, []) for photo in photos], sources[name])
            for language, name in vectors_of.items()
        ]
        learned = grounding.ground(languages, targets, schedule, units, torch_device(device), progress=progress)
        written = {}
        for key, path in outputs.items():
            spoken = [found for language, each in texts.items() if key in (language, _ANY) for found in each.values()]
            words = extra | {word for found in spoken for text in found for word in grounding.tokenize(text)}
            written[str(path)] = write_grounded(path, sources[named[key]], learned.alignment, words, progress)
    rows = [(each.name, len(each.captions), each.token_coverage, learned.explained[each.name]) for each in languages]
    if as_json:
        described = [
            dict(zip(("language", "captions", "token_coverage", "explained"), row, strict=True)) for row in rows
        ]
        steps = {"steps": learned.steps, "best_step": learned.best_step}
        print_json({"photos": len(photos), "languages": described, **steps, "written": written})
        return
    headers = ["language", "captions", "tokens with a vector", "held-out variance explained"]
    print_table(headers, ([name, f"{count:,}", f"{known:.1%}", f"{share:.1%}"] for name, count, known, share in rows))
    say(f"\nKept step {learned.best_step} of {learned.steps}, on {len(photos):,} photos.")
    for file, count in written.items():
        say(f"Wrote {count:,} words to {file}")
    if max(learned.explained.values()) <= 0:
        note("The captions predict held-out photos no better than their mean. Try more --epochs or more photos.")


def _by_language(values: list[str], what: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for value in values:
        match = None if Path(value).exists() else _LABELLED.fullmatch(value)
        language, name = (match[1].lower(), match[2]) if match else (_ANY, value)
        if language in found or (language == _ANY and len(values) > 1):
            raise InvalidInputError(f"Give each of several {what} its own language, as in en=FILE and de=FILE.")
        found[language] = str(Path(name).expanduser()) if name.startswith("~/") else name
    return found


def _pair_up(vectors: dict[str, str], files: dict[str, str]) -> dict[str, str]:
    """Each language's vectors. Vectors without a language serve all, and so do captions where there is only one."""
    if _ANY in vectors:
        return dict.fromkeys(files or [_ANY], vectors[_ANY])
    if _ANY in files and len(vectors) == 1:
        files[next(iter(vectors))] = files.pop(_ANY)
    if unused := sorted(files.keys() - vectors.keys()):
        raise InvalidInputError(f"--captions {files[unused[0]]} needs one of the languages {', '.join(vectors)}.")
    if len(lacking := sorted(vectors.keys() - files.keys())) > 1:
        raise InvalidInputError(
            f"Only one language can use the collection's own captions. Add --captions {lacking[0]}=FILE."
        )
    return vectors


def _outputs(out: Path, vectors: dict[str, str], inputs: list[str]) -> dict[str, Path]:
    if out.is_dir() or not out.parent.is_dir():
        raise InvalidInputError(f"--out needs a file's name in a folder that exists, not {out}.")
    stem, dot, suffixes = out.name.partition(".")
    paths = {key: out.with_name(f"{stem}.{key}{dot}{suffixes}") if len(vectors) > 1 else out for key in vectors}
    if clash := {path.resolve() for path in paths.values()} & {Path(name).resolve() for name in inputs}:
        raise InvalidInputError(f"--out would overwrite the input {clash.pop()}. Choose another name.")
    return paths


def _captions(collection: "Collection", file: str | None) -> dict["StoredPhoto", list[str]]:
    from indexer.captions import match_captions, read_captions

    if file is None:
        matched = [(photo, collection.captions(photo)) for photo in collection.photos()]
    else:
        matches = match_captions(collection, read_captions(Path(file)))
        matched = matches.matched
        if matches.unmatched:
            note(f"{file}: {len(matches.unmatched):,} names match no single photo, such as {matches.unmatched[0]!r}.")
    if not (found := {photo: texts for photo, texts in matched if texts and photo.labels}):
        where = f"in {file}" if file else "yet. Give --captions FILE"
        raise NotReadyError(f"No photo of the collection has captions {where}.")
    return found
