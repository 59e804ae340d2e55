"""The train command's work: fit a probe, measure it, and publish it unless it is worse than the one in use."""

import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from probe.card import ProbeCard
from probe.encoders import DEFAULT_ENCODER
from probe.evaluation.selection import Comparison, compare, held_out_pairs, pair_recall
from probe.model import PROBE_FILES, Probe, recipe_module
from probe.published import load_published
from probe.query_encoder import QueryEncoder
from probe.recipes.base import TrainingOptions
from service.labels import read_instances
from store import Collection
from store.errors import InvalidInputError, NewerFormatError, NotReadyError, WordpatchError
from store.index import publish
from store.index.faiss.hardware import faiss_device
from store.outputs import require_free_file, write_file
from store.progress import Progress, silent
from store.records import IMAGE_TEXT

# The shipped probe knows far more words than a small collection can test, so a few queries cannot unseat it.
QUERIES_TO_REPLACE_SHIPPED = 300
_TOLERANCE = 0.005  # Retraining on the same data moves the score by about this much.
_UNCALIBRATED = "It is not calibrated, so its hits have scores and no probabilities."


@dataclass(frozen=True)
class Trained:
    recipe: str
    encoder: str
    metrics: dict[str, Any]
    comparison: Comparison | None
    published: bool
    message: str


def train(
    collection: str | Path,
    *,
    recipe: str = "default",
    encoder: str | None = None,
    seed: int = 0,
    force: bool = False,
    export: str | Path | None = None,
    device: str = "auto",
    wait: float = 600.0,
    progress: Progress = silent,
    boxes: str | Path | None = None,
) -> Trained:
    """Fit a probe on the collection's captions, and publish it unless it is worse than the one in use.

    Others may write to the collection meanwhile: only the publishing takes the writer's lock.

    Without an `encoder`, the default recipe reads a collection's embeddings, if it has them. `boxes` is a COCO
    instances file by which to judge the new probe. `export` also saves it to that folder, marked as one to ship.
    """
    faiss_device(device)
    if encoder and recipe == "context":
        raise InvalidInputError("The context recipe uses the embedder's own text tower. Leave out --encoder.")
    if export:
        _require_free(Path(export))
    name = str(Path(encoder).resolve()) if encoder and Path(encoder).is_dir() else encoder or DEFAULT_ENCODER
    with Collection(collection) as opened:
        instances = read_instances(Path(boxes), opened) if boxes else None
        if recipe == "default":
            recipe = "context" if encoder is None and IMAGE_TEXT in opened.manifest.embeddings else "linear"
        in_use = _encoder_in_use(opened, device, wanted=not force)
        probe: Probe = recipe_module(recipe).fit(opened, TrainingOptions(name, seed, device), progress)
        new = QueryEncoder(probe, device)
        progress("Measuring", 0, 0)
        with suppress(NotReadyError):
            probe.card.metrics["held_out"] = pair_recall(opened, new, held_out_pairs(opened, probe))
        comparison = compare(opened, new, in_use, instances) if in_use else None
        objection = _objection(comparison, probe.card, in_use.probe.card) if comparison and in_use else None
        if export:
            _export(probe, Path(export))
        if objection:
            message = f"Not published: {objection} The probe in use stays; --force publishes anyway."
        else:
            with opened.writer("train", wait) as writer:
                note = publish(writer, probe, device, progress, fall_back=True)
            message = " ".join(filter(None, ["Published.", note, None if probe.card.calibrated else _UNCALIBRATED]))
    message = " ".join([message, *(instances.notes if instances else [])])
    return Trained(recipe, probe.card.encoder, probe.card.metrics, comparison, not objection, message)


def _require_free(folder: Path) -> None:
    if folder.is_file():
        raise InvalidInputError(f"{folder} is a file. --export needs a folder.")
    for name in PROBE_FILES:
        require_free_file(folder / name)


def _export(probe: Probe, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as draft:
        type(probe)(replace(probe.card, shipped=True), probe.tensors).save(Path(draft))
        for file in Path(draft).iterdir():
            write_file(folder / file.name, [file.read_bytes()])


def _encoder_in_use(collection: Collection, device: str, wanted: bool) -> QueryEncoder | None:
    try:
        probe = load_published(collection)
        return QueryEncoder(probe, device) if wanted else None
    except NewerFormatError:
        raise
    except WordpatchError:  # None, or one that cannot be used: anything is better.
        return None


def _objection(comparison: Comparison, new: ProbeCard, in_use: ProbeCard) -> str | None:
    starts_from_it = new.recipe == in_use.recipe == "context"
    if in_use.shipped and not starts_from_it and comparison.queries < QUERIES_TO_REPLACE_SHIPPED:
        return (
            f"{comparison.queries} validation queries are too few to show that it beats the shipped probe "
            f"({QUERIES_TO_REPLACE_SHIPPED} are needed)."
        )
    if comparison.new is None or comparison.in_use is None or comparison.new >= comparison.in_use - _TOLERANCE:
        return None
    return "it searches the validation photos worse than the probe in use."
