"""The worst misses, each with its cause."""

from collections.abc import Sequence

import numpy as np

from probe.evaluation.average_precision import IOUS, WRONG
from service.datasets.matches import Rows
from service.evaluation.boxes.judging import Truth, grouped
from service.evaluation.boxes.schemas import Miss, Reason
from service.search.wording import percent
from store import Collection
from store.boxes import overlaps

_PER_CLASS = 10
_SAME_OBJECT, _TOUCHING = IOUS[0], 0.1


class Misses:
    """`likely` are the hits at the cut, and `ranked` those down to the lowest cut."""

    def __init__(self, collection: Collection, names: Sequence[str], truth: Truth, likely: Rows, ranked: Rows) -> None:
        self._collection, self._names, self._truth = collection, names, truth
        self._likely, self._ranked = grouped(likely, "photo"), grouped(ranked, "photo")

    def missed(self, classes: Sequence[tuple[Rows, Rows]]) -> list[Miss]:
        """From each class's boxes and likely hits."""
        left = [boxes[~np.isin(boxes["number"], hits["taken"][:, 0])] for boxes, hits in classes]
        return list(filter(None, map(self._missed, _worst(left, "size"))))

    def wrong(self, classes: Sequence[Rows]) -> list[Miss]:
        """From each class's likely hits."""
        left = [hits[hits["taken"][:, 0] == WRONG] for hits in classes]
        return list(filter(None, map(self._wrong, _worst(left, "probability"))))

    def _missed(self, box: np.void) -> Miss | None:
        photo, category = int(box["photo"]), box["category"]
        likely, ranked = self._likely[photo], self._ranked[photo]
        own = ranked[ranked["category"] == category]
        if (hit := _nearest(box, likely[likely["category"] != category], _SAME_OBJECT)) is not None:
            return self._miss(box, "other_class", f"taken as {self._names[hit['category']]}", hit, box)
        if (hit := _nearest(box, own[~np.isin(own["patch"], likely["patch"])], _SAME_OBJECT)) is not None:
            chance = f"only {percent(hit['probability'])}" if hit["probability"] >= 0.01 else "under 1%"
            return self._miss(box, "unlikely", f"{chance} likely", hit, box)
        if (hit := _nearest(box, likely[likely["category"] == category], _TOUCHING)) is not None:
            return self._miss(box, "loose", "its hit fits badly", hit, box)
        if (hit := _nearest(box, ranked, _SAME_OBJECT)) is not None:
            return self._miss(box, "other_class", f"looks like {self._names[hit['category']]}", hit, box)
        if box["stored"]:
            return self._miss(box, "unlikely", "not likely at all", None, box)
        return self._miss(box, "no_region", "no region fits it", None, box)

    def _wrong(self, hit: np.void) -> Miss | None:
        drawn, sure = self._truth.in_photo[int(hit["photo"])], percent(hit["probability"])
        own, others = drawn[drawn["category"] == hit["category"]], drawn[drawn["category"] != hit["category"]]
        if (box := _nearest(hit, own, _SAME_OBJECT)) is not None:
            return self._miss(hit, "duplicate", f"{sure}, found twice", hit, box)
        if (box := _nearest(hit, others, _SAME_OBJECT)) is not None:
            return self._miss(hit, "other_class", f"{sure}, is {self._names[box['category']]}", hit, box)
        if (box := _nearest(hit, own, _TOUCHING)) is not None:
            return self._miss(hit, "loose", f"{sure}, fits badly", hit, box)
        return self._miss(hit, "background", f"{sure}, has no box", hit, None)

    def _miss(
        self, subject: np.void, reason: Reason, explanation: str, hit: np.void | None, box: np.void | None
    ) -> Miss | None:
        """None if there is no patch to show it by."""
        photo = int(subject["photo"])
        if (regions := self._collection.boxes(photo)) is None or not len(regions):
            return None
        shown = subject if hit is None else hit
        (patch,) = self._collection.patches([photo + int(overlaps(shown["box"], regions[:, :4]).argmax())])
        if patch is None:
            return None
        miss = Miss(
            **Miss.fields_of(patch), name=self._names[subject["category"]], reason=reason, explanation=explanation
        )
        miss.probability = None if hit is None else float(hit["probability"])
        if box is not None:
            miss.annotation_id = self._truth.annotations[box["number"]].id
            miss.annotated_box = tuple(box["box"].round(2).tolist())
        return miss.stored_in(self._collection.directory)


def _worst(classes: Sequence[Rows], field: str) -> Rows:
    """Each class's few with the highest value in that field, all together in its order."""
    worst = np.concatenate([rows[np.argsort(-rows[field], kind="stable")[:_PER_CLASS]] for rows in classes])
    return worst[np.argsort(-worst[field], kind="stable")]


def _nearest(to: np.void, rows: Rows, least: float) -> np.void | None:
    fits = overlaps(to["box"], rows["box"])[0]
    return rows[fits.argmax()] if fits.max(initial=0) >= least else None
