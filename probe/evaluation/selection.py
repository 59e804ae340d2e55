"""Scoring a probe on photos that it did not learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from probe.data.examples import Examples, gather
from probe.data.pairs import Pair, sample_pairs
from probe.data.splits import split_of
from probe.evaluation.places import Target, TargetGallery
from probe.evaluation.recall import MISS, recall_at
from probe.model import Probe
from probe.query_encoder import QueryEncoder
from probe.retrieval.base import Scope
from probe.retrieval.galleries import MemoryGallery
from probe.retrieval.pipeline import FIRST_DEPTH, ranking
from store import Collection, StoredPhoto
from store.errors import NotReadyError

_VALIDATION_PHOTOS = 500
_VALIDATION_QUERIES = 1500


def is_held_out(photo: StoredPhoto, probe: Probe) -> bool:
    return split_of(photo.identity, probe.card.seed) == "test" and photo.identity not in probe.card.seen_photos


def held_out_pairs(collection: Collection, probe: Probe, limit: int = 1000) -> list[Pair]:
    pairs = sample_pairs(collection, lambda photo: is_held_out(photo, probe), limit)
    if not pairs:
        raise NotReadyError(
            "There are no held-out pairs: no caption of a test photo (one photo in four) names a label of its regions. "
            "Add captions with `wordpatch captions FILE`, or evaluate queries of your own."
        )
    return pairs


def pair_recall(
    collection: Collection, encoder: QueryEncoder, pairs: Sequence[Pair], ks: Sequence[int] = (1, 5, 10)
) -> dict[str, object]:
    """IR@k and CR@k among the pairs' own regions."""
    targets = {pair.patch_id: Target(pair.patch_id, pair.photo.id, pair.category) for pair in pairs}
    among = TargetGallery(collection, encoder.probe, targets.values())
    scorers = encoder.scorers([pair.mention for pair in pairs])
    places = [among.places(scorer, targets[pair.patch_id]) for scorer, pair in zip(scorers, pairs, strict=True)]
    instance, category = (np.array([getattr(each, name) or MISS for each in places]) for name in ("own", "category"))
    return {
        "instance_recall": {str(k): share for k, share in recall_at(instance, ks).items()},
        "category_recall": {str(k): share for k, share in recall_at(category, ks).items()},
        "gallery_size": len(pairs),
    }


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

    return Comparison(len(examples), search_score(new, examples), search_score(in_use, examples))


def search_score(encoder: QueryEncoder, examples: Examples) -> float:
    """How good search is among the examples' photos, from 0 to 1.

    The mean of two figures: the reciprocal rank of the first hit that the mention means, and the share of the top
    ten that are of its kind, as far as there are any. Without labels there is only the first.
    """
    stored = sorted(zip(examples.photos, examples.regions, strict=True), key=lambda entry: entry[0].id)
    scope, rows = Scope(MemoryGallery(encoder.probe, stored)), {p.id: row for row, p in enumerate(examples.photos)}
    available, figures = np.bincount(examples.labels[examples.labels >= 0]), []
    for number, scorer in enumerate(encoder.scorers(examples.mentions)):
        hits = [(rows[hit.photo], hit.id - hit.photo) for hit in islice(ranking(scorer, scope), FIRST_DEPTH)]
        photo, category = examples.photo_of[number], examples.categories[number]
        own = [row == photo and examples.positive_mask[number, region] for row, region in hits]
        figures.append(1 / (own.index(True) + 1) if True in own else 0)
        if examples.labelled:
            figures.append(sum(examples.labels[hit] == category for hit in hits[:10]) / min(available[category], 10))
    return float(np.mean(figures))
