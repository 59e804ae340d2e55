"""Textual against grounded word vectors: the table and the plot of docs/benchmarks/words.md.

python -m benchmarks.grounding COLLECTION CAPTIONS_FOLDER GLOVE_FILE [--sets FOLDER]

The collection holds the Flickr8k photos, and the folder their captions.en.token, .de.token and .ar.token.
Finished steps are kept in --work, so a stopped run goes on; empty that folder to start again.
"""

import argparse
import json
import time
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from indexer.captions import match_captions, read_captions
from probe.words import catalogue
from probe.words.benchmarks import Benchmark, read_benchmark
from probe.words.evaluation import ScoringOptions, evaluate
from probe.words.grounding import SCHEDULE, ground, prepare_language, tokenize
from probe.words.sources import ListedVectors, VectorSource, open_source
from probe.words.targets import Targets, photo_targets, principal_axes
from probe.words.writing import write_grounded
from store import Collection
from store.files import sha256

ENCODER, LAYER, WIDTH = "google-bert/bert-base-multilingual-cased", 2, 200
UNITS, TARGET_WIDTH, SEEDS = 96, 64, (0, 1, 2)
SMALL = replace(SCHEDULE, learning_rate=3e-3, epochs=6)
SETS = {
    "en": "wordsim353 men rw mturk287 mturk771 simverb3500 simlex999 battig ap bless esslli-1a esslli-2c",
    "de": "de-wordsim353 de-simlex999",
    "ar": "ar-almarsoomi ar-mc30 ar-saif40 ar-wordsim353",
}
CONTROL = "en, shuffled photos"
SETTINGS = {"mBERT": ["en", "en+de", "en+de+ar", CONTROL], "GloVe": ["en", CONTROL]}
Captions = dict[str, list[list[str]]]
Run = dict[str, Any]


def load_sets(folder: Path | None) -> dict[str, list[Benchmark]]:
    local = {sha256(file): file for file in folder.rglob("*") if file.is_file()} if folder else {}

    def load(entry: catalogue.PublishedSet) -> Benchmark:
        return read_benchmark(local.get(entry.sha256) or catalogue.fetch(entry), entry.name)[0]

    return {language: [load(catalogue.by_name()[name]) for name in names.split()] for language, names in SETS.items()}


def static_vectors(captions: Captions, sets: dict[str, list[Benchmark]], work: Path) -> dict[str, VectorSource]:
    """Each language is centred on its captions' words, so that grounding gets no credit for removing a mean."""
    files = {language: work / f"mbert.{language}.txt" for language in SETS}
    if not all(file.is_file() for file in files.values()):
        encoder, centred, spread = open_source(ENCODER, LAYER), {}, []
        for language, texts in captions.items():
            spoken = {word for photo in texts for caption in photo for word in tokenize(caption)}
            vectors = encoder.look_up(spoken.union(*(each.words for each in sets[language]))).vectors
            seen = np.stack([vectors[word] for word in sorted(spoken & vectors.keys())])
            centre = seen.mean(axis=0)
            centred[language] = {word: vector - centre for word, vector in vectors.items()}
            spread.append(seen - centre)
        axes = principal_axes(np.concatenate(spread), WIDTH)
        for language, file in files.items():
            write_grounded(file, ListedVectors.of(language, centred[language]), axes)
    return {language: in_memory(file) for language, file in files.items()}


def in_memory(file: Path) -> VectorSource:
    return ListedVectors.of(file.name, dict(open_source(str(file)).vocabulary(())[1]))


def measure(
    sources: dict[str, VectorSource],
    setting: str,
    seed: int,
    captions: Captions,
    targets: Targets,
    sets: dict[str, Any],
) -> Run:
    run: Run = {}
    if setting != "textual":
        names = ["en"] if setting == CONTROL else setting.split("+")
        languages = [prepare_language(name, captions[name], sources[name]) for name in names]
        if setting == CONTROL:
            targets = replace(targets, features=np.random.default_rng(seed).permutation(targets.features))
        # The control trains to the end: validation would stop it at once, with the alignment hardly moved.
        grounding = ground(languages, targets, replace(SMALL, seed=seed), UNITS, stop_early=setting != CONTROL)
        run = {"explained": grounding.explained, "steps": grounding.steps, "best_step": grounding.best_step}
        sources = {
            name: ListedVectors.of(
                name, {word: vector @ grounding.alignment for word, vector in source.vocabulary(())[1]}
            )
            for name, source in sources.items()
        }
    options = ScoringOptions(resamples=1000 if setting == "textual" else 0)
    results = [each for name in sources for each in evaluate([sources[name]], sets[name], options).results]
    return run | {"results": {result.benchmark: asdict(result) for result in results}}


def scores_of(runs: list[Run], benchmark: str) -> np.ndarray:
    return 100 * np.array([run["results"][benchmark]["score"] for run in runs])


def reportable(runs: dict[str, list[Run]]) -> dict[str, Run]:
    return {name: result for name, result in runs["textual"][0]["results"].items() if result["covered"] >= 25}


def table(runs: dict[str, list[Run]]) -> Iterator[str]:
    settings = [setting for setting in runs if setting != "textual"]
    yield f"| Set | Covered | Textual (95% interval) | {' | '.join(settings)} |"
    yield "|---" * (len(settings) + 3) + "|"
    for name, result in reportable(runs).items():
        low, high = result["interval"]
        grounded = [scores_of(runs[setting], name) for setting in settings]
        cells = [f"{100 * result['score']:.1f} ({100 * low:.0f} to {100 * high:.0f})"]
        cells += [f"{each.mean():.1f} ± {each.std(ddof=1):.1f}" for each in grounded]
        yield f"| {name} | {result['covered']}/{result['total']} | {' | '.join(cells)} |"
    explained = [100 * np.mean([run["explained"]["en"] for run in runs[setting]]) for setting in settings]
    yield f"| Held-out photos' variance explained by English, % | | | {' | '.join(f'{x:.1f}' for x in explained)} |"


def plot(everything: dict[str, dict[str, list[Run]]], path: Path) -> None:
    figure = Figure(figsize=(10, 7), layout="constrained")
    names = list(reportable(everything["mBERT"]))
    colours = dict(zip(SETTINGS["mBERT"], ["C0", "C1", "C2", "0.6"], strict=True))
    for axes, (vectors, runs) in zip(figure.subplots(1, 2, sharex=True, sharey=True), everything.items(), strict=True):
        shown = reportable(runs)
        for place, setting in enumerate(SETTINGS[vectors]):
            changes = np.array([scores_of(runs[setting], name) - 100 * shown[name]["score"] for name in shown])
            rows = np.array([names.index(name) for name in shown]) + 0.2 * (place - (len(runs) - 2) / 2)
            axes.barh(rows, changes.mean(axis=1), 0.19, color=colours[setting], label=setting)
            axes.plot(changes, rows, "k.", markersize=2)
        axes.axvline(0, color="black", linewidth=0.6)
        axes.set(title=vectors, xlabel="grounded minus textual, points (dots: seeds)", ylim=(len(names) - 0.4, -0.6))
        axes.set_yticks(range(len(names)), names)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("collection", "captions", "glove"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--sets", type=Path, help="a folder with the published benchmarks; otherwise they are fetched")
    parser.add_argument("--work", type=Path, default=Path("build/grounding"))
    parser.add_argument("--plot", type=Path, default=Path("docs/images/words-grounding.png"))
    parser.add_argument("--photos", type=int, help="use only the collection's first photos")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    sets, captions = load_sets(arguments.sets), {}
    files = {language: read_captions(arguments.captions / f"captions.{language}.token") for language in SETS}
    mbert = static_vectors({language: list(files[language].values()) for language in SETS}, sets, arguments.work)
    sources = {"mBERT": mbert, "GloVe": {"en": in_memory(arguments.glove)}}
    with Collection(arguments.collection) as collection:
        photos = list(collection.photos())[: arguments.photos]
        for language in SETS:
            texts = {photo.id: found for photo, found in match_captions(collection, files[language]).matched}
            captions[language] = [texts.get(photo.id, []) for photo in photos]
        targets = photo_targets(collection, photos, TARGET_WIDTH)
    print(f"{len(photos)} photos, {targets.held_out.sum()} held out", flush=True)

    def run(vectors: str, setting: str, seed: int) -> Run:
        file = arguments.work / f"{vectors} {setting} {seed}.json"
        if not file.is_file():
            file.write_text(json.dumps(measure(sources[vectors], setting, seed, captions, targets, sets)))
        return dict(json.loads(file.read_text()))

    for setting in ["textual", *SETTINGS["mBERT"]]:
        for vectors in [name for name in SETTINGS if setting in ["textual", *SETTINGS[name]]]:
            for seed in SEEDS[:1] if setting == "textual" else SEEDS:
                run(vectors, setting, seed)
                print(f"Done: {vectors}, {setting}, seed {seed} ({time.process_time():.0f} s of CPU)", flush=True)
    everything = {}
    for vectors, settings in SETTINGS.items():
        runs = {setting: [run(vectors, setting, seed) for seed in SEEDS] for setting in settings}
        everything[vectors] = {"textual": [run(vectors, "textual", 0)]} | runs
        print("", vectors, *table(everything[vectors]), sep="\n", flush=True)
    plot(everything, arguments.plot)


if __name__ == "__main__":
    main()
