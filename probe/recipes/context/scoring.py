"""A region's score for a query: the logit that it is the word's kind of thing, plus what the caption adds."""

import math
from dataclasses import dataclass

import numpy as np

from probe.recipes.context.codes import Meanings
from probe.recipes.context.lexicon import Words
from probe.recipes.context.network import Network, log_sigmoid
from probe.recipes.context.offsets import WordOffsets
from probe.recipes.context.photos import Photos
from probe.recipes.weights import Weights
from store.records import Floats, Ids

WORD, SENSE, CAPTION, PREDICTED, OTHERS = 0, 1, 2, 3, slice(4, None)
_INSTANCES = 3  # Of each other thing in a photo, the best this many boxes are looked at.
_ABSENT, _NEVER = -6.0, -1e6
_LOG_AREA = 5


@dataclass(frozen=True, eq=False)
class FirstStage(Weights):
    """A logistic model that is linear in the codes, so that an index can search by it.

    `fit_weights` are those of the detector's logit and of the embedder's cosine.
    """

    fit_weights: Floats
    prior_weights: Floats
    bias: Floats

    def __call__(self, photos: Photos, detector: Floats, region: Floats) -> Floats:
        prior = self.prior_weights @ photos.scalars.priors + self.bias
        logits: Floats = self.fit_weights[0] * detector + self.fit_weights[1] * region + prior
        return logits


@dataclass(frozen=True, eq=False)
class Query:
    """`meanings` has the rows that this module's constants name: the word, its sense, the caption, the region that
    the token probe predicts, and the caption's other things. `brevity` is one over the number of words beside it.
    """

    meanings: Meanings
    word: Words
    sense: Words
    others: Words
    own_share: float
    top_share: float
    caption_likeness: float
    brevity: float
    context: float

    @property
    def thingness(self) -> float:
        return float(self.word.thingness[0])


class Evidence:
    """What some photos say about one query. Features are (features, regions), for the regions of `shortlist`."""

    def __init__(self, query: Query, photos: Photos, first_stage: FirstStage) -> None:
        self.query, self._photos, self.shortlist = query, photos, photos.shortlist()
        self._detector, self._region = photos.fits(query.meanings)
        self._photo = photos.photo_fits(query.meanings.photo[:PREDICTED])
        self._logits = first_stage(photos, self._detector, self._region)

    @property
    def sense_logits(self) -> Floats:
        logits: Floats = self._logits[SENSE]
        return logits

    def narrow(self, allowed: np.ndarray, margin: float) -> np.ndarray:
        """To the allowed regions that the first stage puts within a margin of their photo's best allowed one."""
        rivals = [self._logits[SENSE], *([self._fitting()] if self.query.thingness < 1 else [])]
        behind = self._photos.behind(np.where(allowed, rivals, _NEVER)).min(axis=0)
        chosen: np.ndarray = allowed & (behind <= margin)
        self.shortlist = self._photos.shortlist(chosen)
        return chosen

    def kind_features(self) -> Floats:
        query, some, logits = self.query, self.shortlist, self._logits[SENSE]
        fits = (some.of(self._detector[:CAPTION]), some.of(self._region[:CAPTION]), some.spread(self._photo[:CAPTION]))
        # Beside the photo's two best boxes, a part of one and a frame around both give themselves away.
        rows = self._photos.best_rows(logits[None], 2)[:, 0]
        measures = some.spread(logits[rows]) - some.of(logits), *some.overlap(rows)
        beside_best = [measure[place] for place in (0, 1) for measure in measures]
        priors = some.of(self._photos.scalars.priors)
        return self._stacked([*fits, *beside_best, priors], query.own_share, query.top_share)

    def scene_features(self) -> Floats:
        """A column for each photo, not for each region."""
        highest = self._photos.highest(np.array([self._region[WORD], self._detector[WORD], self._logits[WORD]]))
        return np.vstack([self._photo[WORD], highest, self._photos.scalars.priors[-1, self._photos.block.starts]])

    def scene_logits(self, network: Network) -> Floats:
        """A word that names no thing is a property of the photo, for which one large, fitting region stands."""
        behind = self.shortlist.of(self._photos.behind(self._fitting()))
        logits: Floats = self.shortlist.spread(network(self.scene_features())) - behind - np.float32(2) * (behind > 0)
        return logits

    def _fitting(self) -> Floats:
        fitting: Floats = self._logits[WORD] + 0.5 * self._photos.scalars.priors[_LOG_AREA]
        return fitting

    def context_features(self, kind: Floats, other_offsets: Floats) -> Floats:
        query, some, scalars = self.query, self.shortlist, self._photos.scalars
        predicted = some.of(self._detector[PREDICTED] - scalars.shift[0]), some.of(self._region[PREDICTED])
        fits, likeness = (some.spread(self._photo), some.of(self._region[:PREDICTED])), query.caption_likeness
        # The part of the caption that is not the word is where a colour shows. It is small beside both.
        rest = [(side[CAPTION] - likeness * side[WORD]) / math.sqrt(1.05 - likeness**2) for side in fits]
        rows = [kind, *fits, *predicted, self._other_things(other_offsets), some.of(scalars.priors[_LOG_AREA:]), *rest]
        constants = query.others.thingness.sum(), likeness, query.own_share, query.brevity
        return self._stacked([*rows, log_sigmoid(kind)], *constants)

    def _other_things(self, offsets: Floats) -> Floats:
        """The log-probability that the caption's other things are in the photo, and that they touch the region.

        Each as a mean over the things, and for the thing nearest to the word in the caption.
        """
        weights = self.query.others.thingness
        if not len(weights):
            return np.zeros((4, len(self.shortlist)), np.float32)
        logits = self._logits[OTHERS] + offsets[:, None]
        instances = self._photos.best_rows(logits, _INSTANCES).swapaxes(0, 1)
        found = np.array([self._other_thing(*each) for each in zip(logits, instances, strict=True)])
        return np.vstack([weights / weights.sum() @ found.swapaxes(0, 1), found[0]])

    def _other_thing(self, logits: Floats, instances: Ids) -> Floats:
        present = self.shortlist.spread(log_sigmoid(logits[instances]))
        covered, covering = self.shortlist.overlap(instances)
        if self.query.thingness > 0.5:  # One box is not both things.
            present[np.minimum(covered, covering) > 0.85] = _ABSENT
        touching = present + np.log(np.minimum(0.1 + 7.2 * np.maximum(covered, covering), 1))
        return np.array([side.max(axis=0, initial=_ABSENT) for side in (present, touching)])

    def _stacked(self, rows: list[Floats], *constants: float) -> Floats:
        shared = np.broadcast_to(np.array(constants, np.float32)[:, None], (len(constants), len(self.shortlist)))
        return np.concatenate([*(row if row.ndim == 2 else row[None] for row in rows), shared], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Scoring:
    first_stage: FirstStage
    kind: Network
    scene: Network
    context: Network
    offsets: WordOffsets

    def __call__(self, query: Query, photos: Photos) -> Floats:
        return self.scores(Evidence(query, photos, self.first_stage))

    def scores(self, evidence: Evidence) -> Floats:
        if not evidence.query.context:
            return self.kind_logits(evidence)
        features = self.context_features(evidence)
        scores: Floats = features[0] + evidence.query.context * self.context(features)
        return scores

    def context_features(self, evidence: Evidence) -> Floats:
        """The first is the kind's logit."""
        return evidence.context_features(self.kind_logits(evidence), self.offsets(evidence.query.others))

    def kind_logits(self, evidence: Evidence) -> Floats:
        """The word's chance as a thing and as a scene, mixed by its thingness."""
        query = evidence.query
        logits, share = self.kind(evidence.kind_features()) + self.offsets(query.sense), query.thingness
        if share >= 1:
            return logits
        sides = (math.log(share + 1e-9), logits), (math.log(1 - share), evidence.scene_logits(self.scene))
        yes, no = (np.logaddexp(*(weight + log_sigmoid(sign * side) for weight, side in sides)) for sign in (1, -1))
        mixed: Floats = (yes - no).astype(np.float32)
        return mixed
