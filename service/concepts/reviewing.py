"""A set of concepts under review: how far it has got, what to look at next, and each photo's proposals."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from probe.concepts.asking import most_teaching
from probe.concepts.marks import joined
from probe.retrieval.calibration import sigmoid
from probe.retrieval.scope import Scope, no_pause
from probe.retrieval.selection import Ranked
from probe.retrieval.stages import Stages
from service.concepts import editing
from service.concepts.keeping import counted_concepts, is_done, judged_boxes, teach
from service.concepts.known import KnownConcepts, named_concept
from service.concepts.proposals import as_rows, claims, unjudged
from service.concepts.requests import PatchesRequest, PhotoRequest, QueueRequest, Review
from service.concepts.sampling import Sample, sample_of
from service.concepts.schemas import (
    Estimate,
    PhotoReview,
    Proposal,
    ProposedHit,
    QueuedPhoto,
    ReviewPatches,
    ReviewState,
)
from service.datasets.matches import Rows, clipped, likeliest_first
from service.search.searcher import Pause, Searcher
from service.search.wording import LIKELY
from store.concepts import ConceptSet, picture_key
from store.errors import NotFoundError
from store.index import Filter
from store.records import Ids
from store.roots import as_stored

_FROM_SAMPLE = 100  # So many of a list's patches are taken from a sample. Later pages score every photo.
_SETTLING = 20  # Marks and finished photos. With fewer, the estimates are mostly the query's own.


def concepts_of(searcher: Searcher, review: Review) -> tuple[KnownConcepts, ConceptSet]:
    """The stored concepts as the request would change them. A change of a photo that has gone is passed over."""
    concepts = searcher.teacher.stored().draft()
    return concepts, teach(concepts, review, editing.find_photos(searcher.collection, review.changes), overrule=True)


class Reviewer:
    """For one request."""

    def __init__(self, searcher: Searcher, review: Review, pause: Pause = no_pause) -> None:
        searcher.require_calibration()
        self._searcher, self._collection = searcher, searcher.collection
        self._concepts, self._set = concepts_of(searcher, review)
        root = review.root and as_stored(self._collection.manifest.roots, review.root)
        self._scope = Scope(searcher.gallery, Filter(root=root, folder=review.folder), review.exact, pause)
        self._rows = self._concepts.judged(self._set.name)
        self._judged = {photo: each for each in self._rows for photo in each.photos}
        self._taught = []
        for name in self._set.names:
            pause()
            self._taught.append(searcher.teacher.taught(self._concepts, name))

    def state(self, request: QueueRequest) -> ReviewState:
        where, stop = self._scope.where, request.offset + request.k
        photos = [photo for photo, root, _ in self._collection.names(where.path_prefix) if where.root in (None, root)]
        done, doubts = self._done.intersection(photos), _doubts(self._proposed)
        listed = [photo for photo in photos if (photo in done) == request.done]
        first = [] if request.done else _most_doubtful(listed, doubts)[: len(doubts)]
        if self._sample and not request.done and stop > len(first):
            doubts = _doubts(self._all_proposed)
        queue = first if stop <= len(first) else list(dict.fromkeys([*first, *_most_doubtful(listed, doubts)]))
        shown = filter(None, map(self._collection.photo, queue[request.offset : stop]))
        return ReviewState(
            set=self._set.name,
            concepts=self.estimates(),
            done=len(done),
            unfinished=len(photos) - len(done),
            photos=[QueuedPhoto.of(photo, done=request.done, doubt=doubts.get(photo.id, 0)) for photo in shown],
            next_offset=stop if stop < len(listed) else None,
        )

    def photo(self, request: PhotoRequest) -> PhotoReview:
        (photo,), names = editing.find_photos(self._collection, [request.photo]), self._set.names
        if photo is None or self._searcher.gallery.boxes(photo.id) is None:
            raise NotFoundError(f"The photo of patch {request.photo.patch_id} is not in the collection.")
        judged, found = self._concepts.judged_photo(self._set.name, picture_key(photo)), []
        for number, taught in enumerate(self._taught):
            ids, logits = taught.lesson.logits([photo.id])
            found.append(as_rows(ids, 0 * ids + photo.id, number, logits, sigmoid(logits), request.min_probability))
        proposals = []
        for row in unjudged(likeliest_first(np.concatenate(found)), self._scope, {photo.id: judged}, names):
            x1, y1, x2, y2 = (round(side, 2) for side in row["box"].tolist())
            if (box := clipped((x1, y1, x2, y2), photo.width, photo.height))[0] < box[2] and box[1] < box[3]:
                fields = {"probability": row["probability"], "patch_id": int(row["patch"])}
                proposals.append(Proposal(name=names[row["query"]], box=box, **fields))
        return PhotoReview.of(photo, done=is_done(judged, names), boxes=judged_boxes(judged), proposals=proposals)

    def patches(self, request: PatchesRequest) -> ReviewPatches:
        names, stop = self._set.names, request.offset + request.k
        number = request.name and names.index(named_concept([self._set], request.name)[1].name)

        def ordered(rows: Rows) -> Rows:
            rows = rows[rows["query"] == number] if request.name else rows
            return rows if request.order == "likely" else _most_teaching(rows)

        rows = self._listed(ordered, stop)
        shown = rows[request.offset : stop]
        classes = dict(zip(shown["patch"].tolist(), shown["query"].tolist(), strict=True))
        ranked = map(Ranked, *(shown[column].tolist() for column in ("patch", "photo", "score", "probability")))
        keys = {p.id: picture_key(p.photo) for p in self._collection.patches(classes) if p}
        hits = [
            ProposedHit(**dict(hit), name=names[classes[hit.id]], key=keys[hit.id]).stored_in(
                self._collection.directory
            )
            for hit in self._searcher.hits(ranked)
        ]
        return ReviewPatches(concepts=self.estimates(), patches=hits, next_offset=stop if stop < len(rows) else None)

    def estimates(self) -> list[Estimate]:
        rows, sample, found = self._proposed, self._sample, []
        weights = sample.weights_of(rows["photo"]) if sample else np.ones(len(rows))
        expected, is_likely = weights * rows["probability"], rows["probability"] >= LIKELY
        for number, counts in enumerate(counted_concepts(self._set, self._rows)):
            own = rows["query"] == number
            likely, missed = float(weights[own & is_likely].sum()), float(expected[own & ~is_likely].sum())
            precision = round(float(expected[own & is_likely].sum()) / likely, 3) if likely else None
            settled = counts.right + counts.wrong + sum(counts.name in each.done for each in self._rows) >= _SETTLING
            figures = {"likely": round(likely), "precision": precision, "missed": round(missed, 1)}
            found.append(Estimate(**dict(counts), **figures, settled=settled, sampled=bool(sample)))
        return found

    def _listed(self, ordered: Callable[[Rows], Rows], stop: int) -> Rows:
        """More than `stop` proposals, if there are as many. Their order does not depend on `stop`."""
        first = ordered(self._proposed)
        if not self._sample or stop < min(len(first), _FROM_SAMPLE + 1):
            return first
        first, rest = first[:_FROM_SAMPLE], ordered(self._all_proposed)
        return np.concatenate([first, rest[~np.isin(rest["patch"], first["patch"])]])

    @cached_property
    def _done(self) -> set[int]:
        return {photo for photo, each in self._judged.items() if is_done(each, self._set.names)}

    @cached_property
    def _stages(self) -> list[Stages]:
        return [taught.lesson.term.stages(self._scope) for taught in self._taught]

    @cached_property
    def _sample(self) -> Sample | None:
        return sample_of(self._stages, self._scope, len(self._judged), np.array(list(self._done), np.int64))

    @cached_property
    def _proposed(self) -> Rows:
        return self._proposed_in(self._sample.photos) if self._sample else self._all_proposed

    @cached_property
    def _all_proposed(self) -> Rows:
        return self._proposed_in(None)

    def _proposed_in(self, photos: Ids | None) -> Rows:
        """Likeliest first."""
        found, scope = [], replace(self._scope, exact=True)
        for number, (stages, taught) in enumerate(zip(self._stages, self._taught, strict=True)):
            found.append(claims(stages, number, len(joined(taught.marks, "right")), scope, photos))
        return unjudged(likeliest_first(np.concatenate(found)), scope, self._judged, self._set.names)


def _doubts(rows: Rows) -> dict[int, float]:
    """For each photo with a proposal, how many errors are expected in it."""
    ids, owners = np.unique(rows["photo"], return_inverse=True)
    errors = np.bincount(owners, np.minimum(rows["probability"], 1 - rows["probability"]), len(ids))
    return dict(zip(ids.tolist(), errors.round(3).tolist(), strict=True))


def _most_doubtful(photos: list[int], doubts: dict[int, float]) -> list[int]:
    return sorted(photos, key=lambda photo: -doubts.get(photo, 0))


def _most_teaching(rows: Rows) -> Rows:
    """The classes take turns."""
    turns = np.empty(len(rows), np.int64)
    for number in np.unique(rows["query"]):
        own = np.flatnonzero(rows["query"] == number)
        turns[own[most_teaching(rows["photo"][own], rows["probability"][own])]] = np.arange(len(own))
    return rows[np.lexsort((rows["query"], turns))]
