"""The chance that each subject meets one clause."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from probe.clauses import counting, places, relations
from probe.clauses.layout import Instances, Layout
from probe.clauses.verbs import Verb, verb_features, verb_logits
from probe.clauses.weights import ClauseWeights
from probe.reading.parts import Clause
from probe.recipes.context.judging import RegionTerm
from probe.retrieval.calibration import sigmoid
from store.records import Floats

_SAME_BOX = 0.7  # The IoU from which a box is the subject's own.


@dataclass(frozen=True, eq=False)
class Condition:
    """A clause with a term for each of its things. `fit` judges its relation, unless it has a `verb`.

    `look` is the subject with a describing word that the clause denies. The chance is never taken to be under `least`.
    """

    clause: Clause
    things: Sequence[RegionTerm]
    least: float
    fit: relations.Fit = relations.anywhere
    verb: Verb | None = None
    look: RegionTerm | None = None

    def log_chances(self, layout: Layout, things: Instances | None, weights: ClauseWeights) -> Floats:
        logs: Floats = np.log(self.least + (1 - self.least) * self.chances(layout, things, weights))
        return logs

    def chances(self, layout: Layout, things: Instances | None, weights: ClauseWeights) -> Floats:
        clause, counted = self.clause, weights.curves["counted"]
        if things:
            each = self.instance_chances(layout, things, weights)
            exact = clause.least is not None or clause.most is not None
            holds = counting.between(each, clause.least, clause.most) if exact else each.max(axis=1)
        elif clause.place:
            holds = places.in_place(layout, clause.place)
        elif clause.extreme:
            holds = places.is_extreme(layout, clause.extreme, counted)
        else:
            holds = counting.number(layout, clause.least, clause.most, counted)
        return 1 - holds if clause.negated else holds

    def instance_chances(self, layout: Layout, things: Instances, weights: ClauseWeights) -> Floats:
        """(subjects, instances): that the instance is the other thing, and lies as the clause says."""
        if self.verb:
            logits = verb_logits(verb_features(layout, things, self.verb), self.verb, weights)
            fit = sigmoid(logits).reshape(things.logits.shape)
        else:
            fit = self.fit(layout, things)
        # One box is not both things. But a box that is more like the denied thing than the subject is no hit.
        itself = things.pairs.iou > _SAME_BOX
        if self.clause.negated:
            itself &= things.logits < layout.logits[layout.rows, None]
        chances: Floats = weights.curves["denied" if self.clause.negated else "present"](things.logits) * fit * ~itself
        return chances
