"""Aligning word vectors with a collection's photos, and writing the result."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from indexer.captions import match_captions, read_captions
from probe.encoders.torch_network import torch_device
from probe.training.fitting import Schedule
from probe.words.benchmarks import load_benchmarks
from probe.words.columns import MAX_BYTES
from probe.words.grounding import SCHEDULE, ground, prepare_language, tokenize
from probe.words.sources import open_source
from probe.words.targets import photo_targets
from probe.words.writing import write_grounded
from service.operations.words.languages import LanguagePlan
from store import Collection, StoredPhoto
from store.errors import NotReadyError
from store.inputs.text import read_text
from store.machine.cpu_fallback import run_with_cpu_fallback
from store.progress import Progress, silent

_Captions = dict[StoredPhoto, list[str]]


@dataclass(frozen=True)
class GroundedLanguage:
    """`explained` is the share of held-out photos' variance that its captions predict."""

    language: str
    captions: int
    token_coverage: float
    explained: float


@dataclass(frozen=True)
class Grounded:
    """`written` has each file's number of words. `unmatched` has each caption file's names that mean no one photo."""

    photos: int
    languages: list[GroundedLanguage]
    steps: int
    best_step: int
    written: dict[str, int]
    unmatched: dict[str, list[str]]


def ground_words(
    directory: str | Path,
    plans: Sequence[LanguagePlan],
    *,
    vocabulary: Path | None = None,
    benchmarks: Sequence[str] = (),
    schedule: Schedule = SCHEDULE,
    units: int = 512,
    target_width: int = 256,
    layer: int | None = None,
    device: str = "auto",
    progress: Progress = silent,
) -> Grounded:
    """An encoder has no list of words, so it is asked for those of the captions, `vocabulary` and `benchmarks`."""
    extra = {word for each in load_benchmarks(benchmarks)[0] for word in each.words}
    if vocabulary:
        extra |= {line.strip() for line in read_text(vocabulary, MAX_BYTES).split("\n")} - {""}
    unmatched: dict[str, list[str]] = {}
    with Collection(directory) as collection:
        texts = {plan: _captions(collection, plan.captions, unmatched) for plan in plans}
        photos = list(dict.fromkeys(photo for captions in texts.values() for photo in captions))
        targets = photo_targets(collection, photos, target_width, progress)
    sources = {name: open_source(name, layer, device, progress) for name in {plan.vectors for plan in plans}}
    languages = [
        prepare_language(plan.name, [texts[plan].get(photo, []) for photo in photos], sources[plan.vectors])
        for plan in plans
    ]
    learned = run_with_cpu_fallback(
        device, lambda at: ground(languages, targets, schedule, units, torch_device(at), progress=progress)
    )
    written = {}
    for out, vectors in {plan.out: plan.vectors for plan in plans}.items():
        words = extra.union(*(_words_of(texts[plan]) for plan in plans if plan.out == out))
        written[str(out)] = write_grounded(out, sources[vectors], learned.alignment, words, progress)
    described = [
        GroundedLanguage(each.name, len(each.captions), each.token_coverage, learned.explained[each.name])
        for each in languages
    ]
    return Grounded(len(photos), described, learned.steps, learned.best_step, written, unmatched)


def _captions(collection: Collection, file: str | None, unmatched: dict[str, list[str]]) -> _Captions:
    if file is None:
        matched = [(photo, collection.captions(photo)) for photo in collection.photos()]
    else:
        matches = match_captions(collection, read_captions(Path(file)))
        matched = matches.matched
        if matches.unmatched:
            unmatched[file] = matches.unmatched
    if not (found := {photo: texts for photo, texts in matched if texts and photo.labels}):
        where = f"in {file}" if file else "yet. Give --captions FILE"
        raise NotReadyError(f"No photo of the collection has captions {where}.")
    return found


def _words_of(captions: _Captions) -> set[str]:
    return {word for texts in captions.values() for text in texts for word in tokenize(text)}
