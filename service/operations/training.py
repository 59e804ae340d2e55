"""The train command's work: fit a probe, measure it, and publish it unless it is worse than the one in use."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from probe import Probe, QueryEncoder, held_out_pairs, load_published
from probe.encoders import DEFAULT_ENCODER
from probe.evaluation.selection import Comparison, compare, pair_recall
from probe.model import recipe_module
from probe.recipes.base import TrainingOptions
from store import Collection
from store.errors import NotReadyError, WordpatchError
from store.index import publish
from store.index.faiss.candidates import faiss_device
from store.progress import Progress, silent

# The shipped probe knows far more words than a small collection can test, so a few queries cannot unseat it.
QUERIES_TO_REPLACE_SHIPPED = 300
_TOLERANCE = 0.005  # Retraining on the same data moves the score by about this much.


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
    encoder: str = DEFAULT_ENCODER,
    seed: int = 0,
    force: bool = False,
    export: str | Path | None = None,
    device: str = "auto",
    wait: float = 600.0,
    progress: Progress = silent,
) -> Trained:
    """Others may write to the collection meanwhile: only the publishing takes the writer's lock.

    `export` also saves the probe to that folder, marked as one to ship.
    """
    faiss_device(device)
    name = str(Path(encoder).resolve()) if Path(encoder).is_dir() else encoder
    with Collection(collection) as opened:
        probe: Probe = recipe_module(recipe).fit(opened, TrainingOptions(recipe, name, seed, device), progress)
        new = QueryEncoder(probe, device)
        progress("Measuring", 0, 0)
        with suppress(NotReadyError):
            probe.card.metrics["held_out"] = pair_recall(opened, new, held_out_pairs(opened, probe))
        in_use = None if force else _encoder_in_use(opened, device)
        comparison = compare(opened, new, in_use) if in_use else None
        objection = _objection(comparison, in_use.probe.card.shipped) if comparison and in_use else None
        if export:
            Path(export).mkdir(parents=True, exist_ok=True)
            type(probe)(replace(probe.card, shipped=True), probe.tensors).save(Path(export))
        if not objection:
            with opened.writer("train", wait) as writer:
                publish(writer, probe, device, progress)
    message = (
        f"Not published: {objection} The probe in use stays; --force publishes anyway." if objection else "Published."
    )
    return Trained(recipe, name, probe.card.metrics, comparison, not objection, message)


def _encoder_in_use(collection: Collection, device: str) -> QueryEncoder | None:
    try:
        return QueryEncoder(load_published(collection), device)
    except WordpatchError:  # None, or one that cannot be used: anything is better.
        return None


def _objection(comparison: Comparison, shipped: bool) -> str | None:
    if shipped and comparison.queries < QUERIES_TO_REPLACE_SHIPPED:
        return (
            f"{comparison.queries} validation queries are too few to show that it beats the shipped probe "
            f"({QUERIES_TO_REPLACE_SHIPPED} are needed)."
        )
    if comparison.new is None or comparison.in_use is None or comparison.new >= comparison.in_use - _TOLERANCE:
        return None
    return "it searches the validation photos worse than the probe in use."
