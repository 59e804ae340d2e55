"""From judged hits to each class's figures, and their mean."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from probe.evaluation.average_precision import IGNORED, average_precision
from service.datasets.matches import Rows
from service.evaluation.boxes.schemas import BoxFigures, ClassFigures, Cut
from store.records import Floats

CUTS = [0.999, 0.995, *(digits / 10**places for places in range(2, 6) for digits in range(99, 9, -1))]
"""The probabilities that are tried, down to 0.0001. Each is short enough to be typed as a cut."""


def class_figures(
    boxes: Rows, likely: Rows, ranked: Rows, ks: Sequence[int], cap: int | None
) -> tuple[ClassFigures, Floats]:
    """With the precision, recall and F1 of each cut, as (3, CUTS). AP counts `cap` hits of a photo."""
    total, at_cut = len(boxes), _right(likely)
    found = int(at_cut.sum())
    figures = ClassFigures(name="", queries=[], boxes=total, hits=len(at_cut))
    figures.precision = found / len(at_cut) if len(at_cut) else None
    if not total:
        return figures, np.zeros((3, len(CUTS)), np.float32)
    counted = ranked["taken"][ranked["place"] < (cap or np.inf)]
    precisions = [average_precision(taken[taken != IGNORED] >= 0, total) for taken in counted.T]
    figures.ap, figures.ap50 = fmean(precisions), precisions[0]
    figures.recall, figures.f1 = found / total, 2 * found / (len(at_cut) + total)

    right = np.append(0, np.cumsum(_right(ranked)))  # Among the first n hits.
    figures.recall_at = {str(k): float(right[min(k, len(right) - 1)] / total) for k in sorted(ks)}
    figures.stored, figures.reached = float(boxes["stored"].mean()), float(right[-1] / total)

    probabilities = ranked["probability"][ranked["taken"][:, 0] != IGNORED]
    hits = np.searchsorted(-probabilities, np.negative(CUTS), side="right")
    precision = right[hits] / np.where(hits, hits, np.nan)
    shares = np.array([precision, right[hits] / total, 2 * right[hits] / (hits + total)])
    rises = np.flatnonzero(np.diff(right[hits], prepend=0))
    figures.curve = [(CUTS[at], round(float(shares[0, at]), 4), round(float(shares[1, at]), 4)) for at in rises]
    figures.best = _best(shares)
    return figures, shares


def mean_figures(classes: Sequence[ClassFigures], by_cut: Sequence[Floats]) -> BoxFigures:
    """`by_cut` has what `class_figures` gave for each class. One that has no hit has no precision."""
    mean = BoxFigures(boxes=sum(each.boxes for each in classes), hits=sum(each.hits for each in classes))
    if not (scored := [each for each in classes if each.boxes]):
        return mean
    for name in ("ap", "ap50", "stored", "reached", "precision", "recall", "f1"):
        values = [value for each in scored if (value := getattr(each, name)) is not None]
        setattr(mean, name, fmean(values) if values else None)
    mean.recall_at = {k: fmean(each.recall_at[k] for each in scored) for k in scored[0].recall_at}
    shares = np.array([own for each, own in zip(classes, by_cut, strict=True) if each.boxes])
    mean.best = _best(np.nan_to_num(shares).sum(axis=0) / np.isfinite(shares).sum(axis=0).clip(min=1))
    return mean


def _right(hits: Rows) -> np.ndarray:
    """At an IoU of 0.5, without the hits that are ignored."""
    taken = hits["taken"][:, 0]
    return np.asarray(taken[taken != IGNORED] >= 0)


def _best(shares: Floats) -> Cut | None:
    precision, recall, f1 = shares[:, at := int(shares[2].argmax())].tolist()
    return Cut(min_probability=CUTS[at], precision=precision, recall=recall, f1=f1) if f1 else None
