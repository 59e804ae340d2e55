"""Scoring a probe on photos that it did not learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from probe.data.pairs import Pair, sample_pairs
from probe.data.splits import split_of
from probe.evaluation.instances import Instances
from probe.evaluation.places import Target, TargetGallery
from probe.evaluation.recall import MISS, recall_at
from probe.evaluation.search_score import cases_from_boxes, cases_from_captions, search_score, validation_photos
from probe.model import Probe
from probe.query_encoder import QueryEncoder
from store import Collection, StoredPhoto
from store.errors import NotReadyError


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
    terms = encoder.terms([pair.mention for pair in pairs])
    places = [among.places(term, targets[pair.patch_id]) for term, pair in zip(terms, pairs, strict=True)]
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


def compare(
    collection: Collection, new: QueryEncoder, in_use: QueryEncoder, instances: Instances | None = None
) -> Comparison:
    """By people's boxes where those are given, and otherwise by the captions."""
    learned = {*new.probe.card.trained_on, *in_use.probe.card.trained_on}

    def usable(photo: StoredPhoto) -> bool:
        return split_of(photo.identity, new.probe.card.seed) == "validation" and photo.identity not in learned

    photos = validation_photos(collection, usable)
    cases = cases_from_boxes(collection, photos, instances) if instances else cases_from_captions(collection, photos)
    if not cases:
        return Comparison(0, None, None)
    return Comparison(len(cases), search_score(new, photos, cases), search_score(in_use, photos, cases))
