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
from store.records import Floats

WORD, SENSE, CAPTION, PREDICTED, OTHERS = 0, 1, 2, 3, slice(4, None)
_INSTANCES = 3  # Of each other thing in a photo, the best this many boxes are looked at.
_ABSENT = -6.0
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
    """What some photos say about one query. Features are (features, regions)."""

    def __init__(self, query: Query, photos: Photos, first_stage: FirstStage) -> None:
        self._query, self._photos = query, photos
        self._detector, self._region = photos.fits(query.meanings)
        self._photo = photos.photo_fits(query.meanings.photo[:PREDICTED])
        self._logits = first_stage(photos, self._detector, self._region)

    @property
    def sense_logits(self) -> Floats:
        logits: Floats = self._logits[SENSE]
        return logits

    def kind_features(self) -> Floats:
        photos, query, logits = self._photos, self._query, self._logits[SENSE]
        best = photos.best_rows(logits)
        second = photos.best_rows(np.where(best == np.arange(len(best)), -np.inf, logits))
        fits = (self._detector[:CAPTION], self._region[:CAPTION], self._photo[:CAPTION].take(photos.owner, axis=1))
        # Beside the photo's two best boxes, a part of one and a frame around both give themselves away.
        beside_best = [each for rows in (best, second) for each in (logits[rows] - logits, *photos.overlap(rows))]
        return self._stacked([*fits, *beside_best, photos.scalars.priors], query.own_share, query.top_share)

    def scene_features(self) -> Floats:
        """A column for each photo, not for each region."""
        highest = self._photos.highest(np.array([self._region[WORD], self._detector[WORD], self._logits[WORD]]))
        return np.vstack([self._photo[WORD], highest, self._photos.scalars.priors[-1, self._photos.block.starts]])

    def scene_logits(self, network: Network) -> Floats:
        """A word that names no thing is a property of the photo, for which one large, fitting region stands."""
        photos = self._photos
        fitting = self._logits[WORD] + 0.5 * photos.scalars.priors[_LOG_AREA]
        behind = photos.highest(fitting)[photos.owner] - fitting
        logits: Floats = network(self.scene_features())[photos.owner] - behind - 2 * (behind > 0)
        return logits

    def context_features(self, kind: Floats, other_offsets: Floats) -> Floats:
        photos, query = self._photos, self._query
        predicted = self._detector[PREDICTED] - photos.scalars.shift[0], self._region[PREDICTED]
        fits, likeness = (self._photo.take(photos.owner, axis=1), self._region[:PREDICTED]), query.caption_likeness
        # The part of the caption that is not the word is where a colour shows. It is small beside both.
        rest = [(side[CAPTION] - likeness * side[WORD]) / math.sqrt(1.05 - likeness**2) for side in fits]
        rows = [kind, *fits, *predicted, *self._other_things(other_offsets), photos.scalars.priors[_LOG_AREA:], *rest]
        constants = query.others.thingness.sum(), likeness, query.own_share, query.brevity
        return self._stacked([*rows, log_sigmoid(kind)], *constants)

    def _other_things(self, offsets: Floats) -> Floats:
        """The log-probability that the caption's other things are in the photo, and that they touch the region.

        Each as a mean over the things, and for the thing nearest to the word in the caption.
        """
        weights = self._query.others.thingness
        if not len(weights):
            return np.zeros((4, len(self._photos.owner)), np.float32)
        found = np.array([self._other_thing(logits) for logits in self._logits[OTHERS] + offsets[:, None]])
        return np.vstack([np.tensordot(weights / weights.sum(), found, 1), found[0]])

    def _other_thing(self, logits: Floats) -> Floats:
        found = np.full((2, len(logits)), _ABSENT, np.float32)
        chances = log_sigmoid(logits)
        for _ in range(_INSTANCES):
            rows = self._photos.best_rows(logits)
            covered, covering = self._photos.overlap(rows)
            same_box = (np.minimum(covered, covering) > 0.85) & (self._query.thingness > 0.5)
            present = np.where(same_box, _ABSENT, chances[rows])
            touching = present + np.log(0.1 + 0.9 * np.minimum(8 * np.maximum(covered, covering), 1))
            np.maximum(found, [present, touching], out=found)
            logits[rows] = -np.inf
        return found

    def _stacked(self, rows: list[Floats], *constants: float) -> Floats:
        shared = np.broadcast_to(np.array(constants, np.float32)[:, None], (len(constants), len(self._photos.owner)))
        return np.vstack([*rows, shared], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Scoring:
    first_stage: FirstStage
    kind: Network
    scene: Network
    context: Network
    offsets: WordOffsets

    def __call__(self, query: Query, photos: Photos) -> Floats:
        evidence = Evidence(query, photos, self.first_stage)
        if not query.context:
            return self.kind_logits(query, evidence)
        features = self.context_features(query, evidence)
        scores: Floats = features[0] + query.context * self.context(features)
        return scores

    def context_features(self, query: Query, evidence: Evidence) -> Floats:
        """The first is the kind's logit."""
        return evidence.context_features(self.kind_logits(query, evidence), self.offsets(query.others))

    def kind_logits(self, query: Query, evidence: Evidence) -> Floats:
        """The word's chance as a thing and as a scene, mixed by its thingness."""
        logits, share = self.kind(evidence.kind_features()) + self.offsets(query.sense), query.thingness
        if share >= 1:
            return logits
        sides = (np.log(share + 1e-9), logits), (np.log(1 - share), evidence.scene_logits(self.scene))
        yes, no = (np.logaddexp(*(weight + log_sigmoid(sign * side) for weight, side in sides)) for sign in (1, -1))
        mixed: Floats = (yes - no).astype(np.float32)
        return mixed
