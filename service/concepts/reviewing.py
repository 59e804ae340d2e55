"""A set of concepts under review: how far it has got, what to look at next, and each photo's proposals."""

from functools import cached_property

import numpy as np

from probe.concepts.asking import most_teaching
from probe.retrieval.calibration import sigmoid
from probe.retrieval.scope import Scope, no_pause
from probe.retrieval.selection import Ranked
from service.concepts import editing
from service.concepts.keeping import counted_concepts, is_done, judged_boxes, teach
from service.concepts.known import KnownConcepts, named_concept
from service.concepts.proposals import as_rows, claims, unjudged
from service.concepts.requests import PatchesRequest, PhotoRequest, QueueRequest, Review
from service.concepts.schemas import (
    Estimate,
    PhotoReview,
    Proposal,
    ProposedHit,
    QueuedPhoto,
    ReviewPatches,
    ReviewState,
)
from service.datasets.matches import Rows, by_photo, clipped, likeliest_first
from service.search.searcher import Pause, Searcher
from service.search.wording import LIKELY
from store.concepts import ConceptSet, JudgedPhoto, picture_key
from store.errors import NotFoundError
from store.index import Filter
from store.roots import as_stored

_PHOTOS_PER_STEP = 64
_SETTLING = 20  # Marks and finished photos. With fewer, the estimates are mostly the query's own.
_UNJUDGED = JudgedPhoto("")


def concepts_of(searcher: Searcher, review: Review) -> tuple[KnownConcepts, ConceptSet]:
    """The stored concepts as the request would change them. A change of a photo that has gone is passed over."""
    concepts = searcher.teacher.stored().draft()
    return concepts, teach(concepts, review, editing.find_photos(searcher.collection, review.changes), overrule=True)


class Reviewer:
    """For one request."""

    def __init__(self, searcher: Searcher, review: Review, pause: Pause = no_pause) -> None:
        searcher.require_calibration()
        self._searcher, self._collection, self._pause = searcher, searcher.collection, pause
        self._concepts, self._set = concepts_of(searcher, review)
        root = review.root and as_stored(self._collection.manifest.roots, review.root)
        self._scope = Scope(searcher.gallery, Filter(root=root, folder=review.folder), exact=True, pause=pause)
        self._rows = self._concepts.judged(self._set.name)
        self._judged = {photo: each for each in self._rows for photo in each.photos}
        self._taught = []
        for name in self._set.names:
            pause()
            self._taught.append(searcher.teacher.taught(self._concepts, name))

    def state(self, request: QueueRequest) -> ReviewState:
        where, names, proposed = self._scope.where, self._set.names, self._proposed
        photos = [photo for photo, root, _ in self._collection.names(where.path_prefix) if where.root in (None, root)]
        done = {photo for photo, each in self._judged.items() if is_done(each, names)}.intersection(photos)
        ids, owners = np.unique(proposed["photo"], return_inverse=True)
        errors = np.bincount(owners, np.minimum(proposed["probability"], 1 - proposed["probability"]), len(ids))
        doubts = dict(zip(ids.tolist(), errors.round(3).tolist(), strict=True))
        listed = sorted((photo for photo in photos if (photo in done) == request.done), key=lambda p: -doubts.get(p, 0))
        stop = request.offset + request.k
        shown = filter(None, map(self._collection.photo, listed[request.offset : stop]))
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
        if photo is None or (boxes := self._searcher.gallery.boxes(photo.id)) is None:
            raise NotFoundError(f"The photo of patch {request.photo.patch_id} is not in the collection.")
        judged, found = self._concepts.judged_photo(self._set.name, picture_key(photo)), []
        for number, taught in enumerate(self._taught):
            ids, logits = taught.lesson.logits([photo.id])
            found.append(as_rows(ids, photo.id, number, logits, sigmoid(logits), request.min_probability))
        proposals = []
        for row in unjudged(likeliest_first(np.concatenate(found)), boxes, judged, names):
            x1, y1, x2, y2 = (round(side, 2) for side in boxes[row["patch"] - photo.id].tolist())
            if (box := clipped((x1, y1, x2, y2), photo.width, photo.height))[0] < box[2] and box[1] < box[3]:
                fields = {"probability": row["probability"], "patch_id": int(row["patch"])}
                proposals.append(Proposal(name=names[row["query"]], box=box, **fields))
        return PhotoReview.of(photo, done=is_done(judged, names), boxes=judged_boxes(judged), proposals=proposals)

    def patches(self, request: PatchesRequest) -> ReviewPatches:
        rows, names, stop = self._proposed, self._set.names, request.offset + request.k
        if request.name:
            rows = rows[rows["query"] == names.index(named_concept([self._set], request.name)[1].name)]
        shown = (rows if request.order == "likely" else _most_teaching(rows))[request.offset : stop]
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
        found = []
        for number, counts in enumerate(counted_concepts(self._set, self._rows)):
            chances = self._proposed["probability"][self._proposed["query"] == number]
            likely, missed = chances[chances >= LIKELY], round(float(chances[chances < LIKELY].sum()), 1)
            precision = round(float(likely.mean()), 3) if len(likely) else None
            settled = counts.right + counts.wrong + sum(counts.name in each.done for each in self._rows) >= _SETTLING
            found.append(
                Estimate(**dict(counts), likely=len(likely), precision=precision, missed=missed, settled=settled)
            )
        return found

    @cached_property
    def _proposed(self) -> Rows:
        """Likeliest first."""
        found = np.concatenate([claims(taught, number, self._scope) for number, taught in enumerate(self._taught)])
        kept = [found[:0]]
        for done, (photo, rows) in enumerate(by_photo(likeliest_first(found))):
            if done % _PHOTOS_PER_STEP == 0:
                self._pause()
            if (boxes := self._searcher.gallery.boxes(photo)) is not None:
                kept.append(unjudged(rows, boxes, self._judged.get(photo, _UNJUDGED), self._set.names))
        return likeliest_first(np.concatenate(kept))


def _most_teaching(rows: Rows) -> Rows:
    """The classes take turns."""
    turns = np.empty(len(rows), np.int64)
    for number in np.unique(rows["query"]):
        own = np.flatnonzero(rows["query"] == number)
        turns[own[most_teaching(rows["photo"][own], rows["probability"][own])]] = np.arange(len(own))
    return rows[np.lexsort((rows["query"], turns))]
