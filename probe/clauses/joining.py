"""A caption with clauses as one term: the subject's probability times the chance of each clause."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from probe.clauses.conditions import Condition, Look, Uncontradicted
from probe.clauses.counting import other_peers
from probe.clauses.layout import Boxes, Instances, Layout
from probe.clauses.weights import ClauseWeights
from probe.recipes.context.judging import Judge, Logits, RegionTerm
from probe.recipes.context.likeness import Likeness
from probe.recipes.context.retrieve import NO_HINTS, Hints
from probe.recipes.context.visual.photos import Photos
from probe.recipes.context.visual.products import Factors, Multiplier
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
    looks: Sequence[Look]
    unchecked: bool
    context: float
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
            kind, subject, clauses = join.joined(photos)
            return Logits(logit_of_log(kind), logit_of_log(subject + clauses))

        return Judge(join.retrieve, join.subjects[0].query, join.factors, logits, join.explain)


class Join:
    """A joined term at work in one scope."""

    def __init__(self, term: JoinedTerm, scope: Scope, lean: Likeness | None = None) -> None:
        self._term, self._scope = term, scope
        self.subjects = [subject.judge(scope, lean) for subject in term.subjects]
        self._things = [[thing.judge(scope) for thing in condition.things] for condition in term.conditions]
        self._looks = [look.term.judge(scope) for look in term.looks]
        judges = chain(self.subjects, *self._things, self._looks)
        self.factors = [factors for judge in judges for factors in judge.factors]
        self.factors += [condition.verb.looks for condition in term.conditions if condition.verb]

    def opened(self, block: PhotoBlock) -> Photos:
        return Photos(block, self._multiplier)

    @cached_property
    def _multiplier(self) -> Multiplier:
        return Multiplier(self.factors)

    def retrieve(self, scope: Scope, depth: int, hints: Hints = NO_HINTS) -> Candidates | None:
        """The subjects' photos, and first those that the clauses speak for."""
        least, blind, beside = hints.least, hints.blind, list(hints.beside)
        for condition, things in zip(self._term.conditions, self._things, strict=True):
            clause = condition.clause
            if isinstance(condition, Uncontradicted):
                continue
            if clause.negated or not (things or (clause.least or 0) > 1):
                blind = True
            elif things:
                beside += [thing.query for thing in things]
                blind |= condition.family == "side"
            else:
                least = max(least, clause.least or 1)
        hints = Hints(least, blind, beside)
        return any_candidates([judge.retrieve(scope, depth, hints) for judge in self.subjects])

    def scores(self, block: PhotoBlock) -> Floats:
        joined = self.joined(self.opened(block))
        return logit_of_log(joined.subject + joined.clauses)

    def shortlisted(self, block: PhotoBlock, allowed: Mask) -> tuple[Mask, Floats]:
        """Only the likeliest subjects are checked, and the other things are looked for only in their photos."""
        kind, described = _any_of(self.subjects, photos := self.opened(block))
        unchecked = np.where(allowed, self._subject_logs(kind, described), -np.inf)
        chosen = allowed & (unchecked >= np.sort(unchecked)[-FIRST_DEPTH:][0] - _SHORTLIST_MARGIN)
        if not chosen.any():
            return chosen, kind[:0]
        kept = np.logical_or.reduceat(chosen, block.starts)
        photos, rows = photos if kept.all() else photos.only(kept), kept.repeat(block.counts)
        layout = self._layout(photos, kind[rows], described[rows])
        joined = self._joined(photos, layout.of(layout.rows[chosen[rows][layout.rows]]))
        return chosen, logit_of_log(joined.subject + joined.clauses)[chosen[rows]]

    def joined(self, photos: Photos) -> Joined:
        return self._joined(photos, self.layout(photos))

    def _joined(self, photos: Photos, layout: Layout) -> Joined:
        term = self._term
        negated = [*(each.clause.negated for each in term.conditions), *(each.negated for each in term.looks)]
        unknown = 0 if not negated else _NOT_DENIED if all(negated) else _NOT_CHECKED
        clauses = np.full(len(layout.logits), unknown, np.float32)
        kind, subject = log_sigmoid(layout.logits), self._subject_logs(layout.logits, layout.described)
        if len(rows := layout.rows):
            clauses[rows] = np.log(self._meant(layout)) if term.unchecked else 0
            found = zip(term.conditions, self.instances(photos, layout), self._things, strict=True)
            for condition, things, judges in found:
                logs = condition.logs(layout, things, subject[rows], term.weights)
                for holding in (judge.holding for judge in judges if judge.holding is not None):
                    logs = condition.with_drawn(logs, np.isin(photos.block.ids[rows], holding))
                clauses[rows] += logs
        for look, judge in zip(term.looks, self._looks, strict=True):
            clauses += look.logs(_any_of([judge], photos)[1])
        return Joined(kind, subject, np.float32(term.context) * clauses)

    def layout(self, photos: Photos) -> Layout:
        return self._layout(photos, *_any_of(self.subjects, photos))

    def _subject_logs(self, kind: Floats, described: Floats) -> Floats:
        logs: Floats = log_sigmoid(kind) + np.float32(self._term.subject_power) * np.log(described + _NEVER)
        return logs

    def _layout(self, photos: Photos, kind: Floats, described: Floats) -> Layout:
        rows, fits = np.flatnonzero(kind > _WORTH_CHECKING), partial(_region_fits, photos)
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
            photos = self.opened(block)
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
    kind, whole = np.max([judge.logits(photos) for judge in judges], axis=0) if judges[1:] else judges[0].logits(photos)
    return kind, np.ones_like(kind) if whole is kind else np.exp(log_sigmoid(whole) - log_sigmoid(kind))


def _region_fits(photos: Photos, factors: Factors) -> Floats:
    return np.multiply(photos.products(factors)[1], photos.scalars.steps[1])


def _likeliest(chances: Floats, count: int) -> list[tuple[int, int]]:
    best = np.argsort(-chances, axis=1, kind="stable")[:, :count].tolist()
    return [
        (row, column)
        for row, columns in enumerate(best)
        for column in columns
        if chances[row, column] >= _LEAST_WITNESS
    ]
