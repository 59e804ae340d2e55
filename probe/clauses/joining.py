"""A caption with clauses as one term: the subject's probability times the chance of each clause."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from probe.clauses.conditions import Condition
from probe.clauses.counting import other_peers
from probe.clauses.layout import Boxes, Instances, Layout
from probe.clauses.weights import ClauseWeights
from probe.recipes.context.judging import Judge, Logits, RegionTerm
from probe.recipes.context.likeness import Likeness
from probe.recipes.context.retrieve import NO_HINTS, Hints
from probe.recipes.context.visual.codes import Coder
from probe.recipes.context.visual.photos import Photos
from probe.retrieval.calibration import log_sigmoid, logit_of_log, sigmoid
from probe.retrieval.codes import CodeRescorer, any_candidates
from probe.retrieval.scope import Scope
from probe.retrieval.stages import FIRST_DEPTH, Candidates, Stages, Witness
from store.index import Hits, PhotoBlock
from store.index.rows import Mask
from store.records import Floats, Ids

_WORTH_CHECKING = -4.5  # A region whose logit of being the subject's kind is below this is not checked,
_NOT_CHECKED, _NOT_DENIED = -4.0, -1.5  # and gets this log-probability for its clauses, or if they only deny.
_SHORTLIST_MARGIN = 1.5  # The first hits are sought among subjects within this log-probability of a block's 64th best.
_LEAST_WITNESS = 0.2
_NEVER = np.float32(1e-30)


class Joined(NamedTuple):
    """Log-probabilities for a block's regions: of the subject's kind, of the subject, and of the clauses."""

    kind: Floats
    subject: Floats
    clauses: Floats


@dataclass(frozen=True, eq=False)
class JoinedTerm:
    """A hit is any of `subjects`. What a subject's term says beyond its kind counts to the power of
    `subject_power`, and the clauses' chances to that of `context`.

    `unchecked` says that the caption has words that nothing judges. They make a hit less likely, and more so where
    its photo has others that it might mean.
    """

    subjects: Sequence[RegionTerm]
    subject_power: float
    conditions: Sequence[Condition]
    unchecked: bool
    context: float
    coder: Coder
    weights: ClauseWeights
    calibrated: bool

    @property
    def tokens(self) -> tuple[str, ...]:
        return self.subjects[0].tokens

    def stages(self, scope: Scope) -> Stages:
        join = Join(self, scope)
        return Stages(
            join.retrieve,
            CodeRescorer(join.scores, join.shortlisted),
            None,
            sigmoid if self.calibrated else None,
            join.explain,
        )

    def judge(self, scope: Scope, lean: Likeness | None = None) -> Judge:
        join = Join(self, scope, lean)

        def logits(photos: Photos) -> Logits:
            kind, subject, clauses = join.joined(photos.block)
            return Logits(logit_of_log(kind), logit_of_log(subject + clauses))

        return Judge(join.retrieve, logits, join.explain)


class Join:
    """A joined term at work in one scope."""

    def __init__(self, term: JoinedTerm, scope: Scope, lean: Likeness | None = None) -> None:
        self._term, self._scope = term, scope
        self._subjects = [subject.judge(scope, lean) for subject in term.subjects]
        self._things = [[thing.judge(scope) for thing in condition.things] for condition in term.conditions]
        self._looks = [(condition, condition.look.judge(scope)) for condition in term.conditions if condition.look]

    def retrieve(self, scope: Scope, depth: int, hints: Hints = NO_HINTS) -> Candidates | None:
        """The subjects' photos, and more of them for as long as the best hits come late among those."""
        clauses = [each.clause for each in self._term.conditions if not each.look]
        least = max((each.least or 1 for each in clauses if each.kind == "number" and not each.negated), default=1)
        hints = Hints(max(least, hints.least), hints.blind or any(each.negated or not each.things for each in clauses))
        return any_candidates([judge.retrieve(scope, depth, hints) for judge in self._subjects])

    def scores(self, block: PhotoBlock) -> Floats:
        joined = self.joined(block)
        return logit_of_log(joined.subject + joined.clauses)

    def shortlisted(self, block: PhotoBlock, allowed: Mask) -> tuple[Mask, Floats]:
        """Only the likeliest subjects are checked, and the other things are looked for only in their photos."""
        kind, described = _any_of(self._subjects, Photos(block))
        unchecked = np.where(allowed, self._subject_logs(kind, described), -np.inf)
        chosen = allowed & (unchecked >= np.sort(unchecked)[-FIRST_DEPTH:][0] - _SHORTLIST_MARGIN)
        if not chosen.any():
            return chosen, kind[:0]
        kept = np.logical_or.reduceat(chosen, block.starts)
        photos, rows = Photos(block.chosen(kept)), kept.repeat(block.counts)
        layout = self._layout(photos, kind[rows], described[rows])
        joined = self._joined(photos, layout.of(layout.rows[chosen[rows][layout.rows]]))
        return chosen, logit_of_log(joined.subject + joined.clauses)[chosen[rows]]

    def joined(self, block: PhotoBlock) -> Joined:
        photos = Photos(block)
        return self._joined(photos, self.layout(photos))

    def _joined(self, photos: Photos, layout: Layout) -> Joined:
        term = self._term
        unknown = _NOT_DENIED if all(each.clause.negated for each in term.conditions) else _NOT_CHECKED
        clauses = np.full(len(layout.logits), unknown if term.conditions else 0, np.float32)
        kind, subject = log_sigmoid(layout.logits), self._subject_logs(layout.logits, layout.described)
        if len(rows := layout.rows):
            clauses[rows] = np.log(self._meant(layout)) if term.unchecked else 0
            found = zip(term.conditions, self.instances(photos, layout), self._things, strict=True)
            for condition, things, judges in found:
                if not condition.look:
                    logs = condition.logs(layout, things, subject[rows], term.weights)
                    for holding in (judge.holding for judge in judges if judge.holding is not None):
                        logs = condition.with_drawn(logs, np.isin(photos.block.ids[rows], holding))
                    clauses[rows] += logs
        for condition, judge in self._looks:
            fits = np.minimum(_any_of([judge], photos)[1], 1)
            clauses += condition.trust(1 - fits if condition.clause.negated else fits)
        return Joined(kind, subject, np.float32(term.context) * clauses)

    def layout(self, photos: Photos) -> Layout:
        return self._layout(photos, *_any_of(self._subjects, photos))

    def _subject_logs(self, kind: Floats, described: Floats) -> Floats:
        logs: Floats = log_sigmoid(kind) + np.float32(self._term.subject_power) * np.log(described + _NEVER)
        return logs

    def _layout(self, photos: Photos, kind: Floats, described: Floats) -> Layout:
        rows, fits = np.flatnonzero(kind > _WORTH_CHECKING), partial(self._region_fits, photos)
        return Layout(photos.block, Boxes(*photos.scalars.boxes), kind, described, rows, self._frames, fits)

    def instances(self, photos: Photos, layout: Layout) -> list[Instances | None]:
        """For each condition, those of its things."""
        return [
            layout.instances(*_any_of(judges, photos), faint_too=condition.clause.negated) if judges else None
            for condition, judges in zip(self._term.conditions, self._things, strict=True)
        ]

    def explain(self, hits: Hits) -> list[list[Witness]]:
        assert hits.photos is not None
        found: dict[int, list[Witness]] = {patch: [] for patch in hits.ids.tolist()}
        if len(block := self._scope.index.gather(hits.photos)) and any(self._things):
            photos = Photos(block)
            layout = self.layout(photos).of(np.flatnonzero(np.isin(block.ids, hits.ids)))
            for condition, things in zip(self._term.conditions, self.instances(photos, layout), strict=True):
                if things:
                    chances = condition.instance_chances(layout, things, self._term.weights)
                    for subject, instance in _likeliest(chances, condition.clause.least or 1):
                        patch, chance = block.ids[things.rows[subject, instance]], chances[subject, instance]
                        found[block.ids[layout.rows[subject]]].append(
                            Witness(condition.clause, int(patch), float(chance))
                        )
        return list(found.values())

    def _meant(self, layout: Layout) -> Floats:
        """The chance that a subject fits the words that nothing judges."""
        return self._term.weights.curves["unchecked"](self.rivalry(layout))

    def rivalry(self, layout: Layout) -> Floats:
        """The log of how many things of its kind a subject's photo holds."""
        logs: Floats = np.log1p(other_peers(layout, self._term.weights.networks["counted"]).sum(axis=1))
        return logs

    def _region_fits(self, photos: Photos, vectors: Floats) -> Floats:
        none = np.zeros((0, self._term.coder.detector.text.shape[1]), np.float32)
        fits: Floats = photos.products(none, vectors @ self._term.coder.region.text)[1] * photos.scalars.steps[1]
        return fits

    def _frames(self, photo_ids: Ids) -> Floats:
        """The codes' boxes are divided by their largest coordinate. Without a size, the boxes' extent stands in."""
        frames = np.ones((len(photo_ids), 2), np.float32)
        for frame, photo in zip(frames, photo_ids.tolist(), strict=True):
            if (boxes := self._scope.gallery.boxes(photo)) is not None:
                size = self._scope.gallery.size(photo)
                frame[:] = np.maximum(size if all(size) else boxes[:, 2:].max(axis=0), 1) / max(boxes.max(), 1)
        return frames


def _any_of(judges: Sequence[Judge], photos: Photos) -> tuple[Floats, Floats]:
    """The logits of the kind, and the chances that the rest fits."""
    kind, whole = np.max([judge.logits(photos) for judge in judges], axis=0)
    return kind, np.exp(log_sigmoid(whole) - log_sigmoid(kind))


def _likeliest(chances: Floats, count: int) -> list[tuple[int, int]]:
    best = np.argsort(-chances, axis=1, kind="stable")[:, :count].tolist()
    return [
        (row, column)
        for row, columns in enumerate(best)
        for column in columns
        if chances[row, column] >= _LEAST_WITNESS
    ]
