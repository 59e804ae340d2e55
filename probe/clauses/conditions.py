"""The chance that each subject meets one clause."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from probe.clauses import counting, places, relations
from probe.clauses.layout import Instances, Layout
from probe.clauses.verbs import Verb, deed_logits, stance_features, stance_fit, verb_fit
from probe.clauses.weights import ClauseWeights, Family
from probe.reading.parts import Clause
from probe.recipes.context.judging import RegionTerm
from probe.recipes.context.perceptron import Features
from probe.retrieval.calibration import Calibration, log_sigmoid, logit_of_log, sigmoid
from store.records import Floats

_SAME_BOX = 0.7  # The IoU from which a box is the subject's own.
_NEVER = 1e-9
_PLAINLY_THERE = Calibration(2, 0)


class Trust(NamedTuple):
    """A clause's chance is never taken to be under `least`, and counts to this `power`."""

    least: float
    power: float

    def __call__(self, chances: Floats) -> Floats:
        return np.multiply(self.power, np.log(self.least + (1 - self.least) * chances))


@dataclass(frozen=True, eq=False)
class Condition:
    """A clause with a term for each of its things, whose vectors in the embedder are `words`.

    `fit` judges its relation, unless it has a `verb`.
    """

    clause: Clause
    things: Sequence[RegionTerm]
    words: Floats
    trust: Trust
    fit: relations.Fit = relations.anywhere
    verb: Verb | None = None

    @property
    def family(self) -> Family:
        clause = self.clause
        if clause.least is not None or clause.most is not None:
            return "number"
        if not clause.things:
            return "place"
        if clause.negated:
            return "denial"
        return "verb" if self.verb else "side" if clause.kind in relations.SIDES else "company"

    def logs(self, layout: Layout, things: Instances | None, subjects: Floats, weights: ClauseWeights) -> Floats:
        """What the clause adds to the subjects' log-probabilities."""
        chances = self.chances(layout, things, weights)
        if not self.verb or self.clause.negated:
            return self.trust(chances)
        # A deed's look is added as a logit, since as a chance it could not order the hits that are likely anyway.
        logits = logit_of_log(subjects + self.trust(chances)) + deed_logits(layout, self.verb, chances, weights)
        return np.subtract(log_sigmoid(logits), subjects)

    def with_drawn(self, logs: Floats, holds_one: np.ndarray) -> Floats:
        """A subject around a thing that someone drew is with it, whatever the detector saw."""
        if self.clause.kind != "with" or self.family == "number":
            return logs
        return np.where(holds_one, self.trust(np.array(not self.clause.negated, np.float32)), logs)

    def chances(self, layout: Layout, things: Instances | None, weights: ClauseWeights) -> Floats:
        clause, counted = self.clause, weights.networks["counted"]
        if things:
            each = self.instance_chances(layout, things, weights)
            holds = counting.between(each, clause.least, clause.most) if self.family == "number" else each.max(axis=1)
        elif clause.place:
            holds = places.in_place(layout, clause.place)
        elif clause.extreme:
            holds = places.is_extreme(layout, clause.extreme, counted)
        else:
            holds = counting.number(layout, clause.least, clause.most, counted)
        logits = logit_of_log(np.log(holds + _NEVER))
        chances = weights.curves[self.family](-logits if clause.negated else logits)
        if things and clause.negated and clause.kind == "with":
            chances *= 1 - relations.unseen(layout, things)
        return chances

    def instance_chances(self, layout: Layout, things: Instances, weights: ClauseWeights) -> Floats:
        """(subjects, instances): that the instance is the other thing, and lies as the clause says."""
        network = weights.networks[{"denial": "denied", "verb": "handled"}.get(self.family, "present")]
        there = sigmoid(network(self.thing_features(layout, things))).reshape(things.logits.shape)
        fit = verb_fit(layout, things, self.verb, weights) if self.verb else self.fit(layout, things)
        chances: Floats = there * things.described * fit * self.is_other(layout, things)
        return chances

    def thing_features(self, layout: Layout, things: Instances) -> Features:
        """The photo's likeness to the thing speaks only for its best box, since that one accounts for it."""
        in_photo = (self.words @ layout.block.vectors.T).max(axis=0)[layout.owners, None]
        best = np.arange(things.logits.shape[1]) == 0
        behind = (np.minimum(things.logits[:, :1], 0) - things.logits).clip(0)
        features = {"logit": things.logits, "in_photo": in_photo * best, "behind_best": behind}
        features["in_subject"] = things.pairs.other_covered * (1 - things.pairs.own_covered)
        return {name: values.ravel() for name, values in features.items()}

    def is_other(self, layout: Layout, things: Instances) -> np.ndarray:
        """One box is not both things. But a box that is more like the denied thing than the subject is no hit."""
        itself = things.pairs.iou > _SAME_BOX
        if self.clause.negated:
            itself &= things.logits < layout.logits[layout.rows, None]
        other: np.ndarray = things.exist & ~itself
        return other


@dataclass(frozen=True, eq=False)
class Uncontradicted(Condition):
    """A verb that fails only where its thing is plainly there and lies otherwise."""

    def logs(self, layout: Layout, things: Instances | None, subjects: Floats, weights: ClauseWeights) -> Floats:
        assert things and self.verb
        stance = stance_fit(stance_features(self.verb.pairs(things)), self.verb, weights)
        fitting = (things.chances * self.is_other(layout, things) * stance).max(axis=1)
        return self.trust(1 - _PLAINLY_THERE(things.logits[:, 0]) * (1 - fitting / (things.chances[:, 0] + _NEVER)))


class Look(NamedTuple):
    """The subject with describing words, which the caption affirms or denies."""

    term: RegionTerm
    negated: bool
    trust: Trust

    def logs(self, fits: Floats) -> Floats:
        chances = np.minimum(fits, 1)
        return self.trust(1 - chances if self.negated else chances)
