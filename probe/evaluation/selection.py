"""Scoring a probe on photos that it did not learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from probe.data.examples import Examples, gather
from probe.data.pairs import Pair, find_pairs, sample
from probe.data.splits import split_of
from probe.evaluation.recall import rank, recall_at
from probe.model import Probe
from probe.query_encoder import QueryEncoder
from store import Collection, StoredPhoto
from store.errors import NotReadyError
from store.records import Floats

_VALIDATION_PHOTOS = 500
_VALIDATION_QUERIES = 1500


def is_held_out(photo: StoredPhoto, probe: Probe) -> bool:
    return split_of(photo.identity, probe.card.seed) == "test" and photo.identity not in probe.card.seen_photos


def held_out_pairs(collection: Collection, probe: Probe, limit: int = 1000) -> list[Pair]:
    pairs = find_pairs(collection, lambda photo: is_held_out(photo, probe))
    if not pairs:
        raise NotReadyError(
            "There are no held-out pairs: no caption of a test photo (one photo in four) names a label of its regions. "
            "Add captions with `wordpatch captions FILE`, or evaluate queries of your own."
        )
    return sample(pairs, limit)


def pair_recall(
    collection: Collection, encoder: QueryEncoder, pairs: Sequence[Pair], ks: Sequence[int] = (1, 5, 10)
) -> dict[str, object]:
    """IR@k and CR@k among the pairs' own regions."""
    probe = encoder.probe
    gallery = np.array([probe.project(collection.regions(p.photo))[p.patch_id - p.photo.id] for p in pairs])
    queries = encoder.encode([pair.mention for pair in pairs]).vectors
    ranks = rank(queries, gallery, range(len(pairs)), [pair.category for pair in pairs])
    return {
        "instance_recall": {str(k): share for k, share in recall_at(ranks.instance, ks).items()},
        "category_recall": {str(k): share for k, share in recall_at(ranks.category, ks).items()},
        "gallery_size": len(pairs),
    }


def search_score(scores: Floats, examples: Examples) -> float:
    """How good search is, from 0 to 1, given each example's score for every region of the examples' photos.

    The mean of two figures: the reciprocal rank of the first region that the example means, and the share of
    the top ten that are of its kind, as far as there are any. Without labels there is only the first.
    """
    scores = np.where(examples.valid_mask.reshape(1, -1), scores, -np.inf)
    own = scores.reshape(len(scores), *examples.valid_mask.shape)[np.arange(len(scores)), examples.photo_of]
    best_own = np.where(examples.positive_mask, own, -np.inf).max(axis=1, keepdims=True)
    instance = float(np.mean(1 / ((scores > best_own).sum(axis=1) + (scores == best_own).sum(axis=1))))
    if not examples.labelled:
        return instance
    labels, depth = examples.labels.reshape(-1), min(10, scores.shape[1])
    top = np.argpartition(-scores, depth - 1, axis=1)[:, :depth]
    available = np.bincount(labels[labels >= 0])[examples.categories].clip(1, depth)
    kind = float(np.mean((labels[top] == examples.categories[:, None]).sum(axis=1) / available))
    return (instance + kind) / 2


@dataclass(frozen=True)
class Comparison:
    """Search scores on validation photos that neither probe was trained on; None if there are none."""

    queries: int
    new: float | None
    in_use: float | None


def compare(collection: Collection, new: QueryEncoder, in_use: QueryEncoder) -> Comparison:
    learned = {*new.probe.card.trained_on, *in_use.probe.card.trained_on}

    def usable(photo: StoredPhoto) -> bool:
        return split_of(photo.identity, new.probe.card.seed) == "validation" and photo.identity not in learned

    examples = gather(collection, usable, _VALIDATION_PHOTOS).thinned(_VALIDATION_QUERIES)
    if not len(examples):
        return Comparison(0, None, None)

    def score(encoder: QueryEncoder) -> float:
        regions = examples.padded([encoder.probe.project(regions) for regions in examples.regions])
        return search_score(
            encoder.encode(examples.mentions).vectors @ regions.reshape(-1, regions.shape[-1]).T, examples
        )

    return Comparison(len(examples), score(new), score(in_use))
