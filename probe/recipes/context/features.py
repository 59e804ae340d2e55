"""The named features from which a region's score is computed. docs/probe.md lists them."""

import math

import numpy as np

from probe.recipes.context.perceptron import Features
from probe.recipes.context.query import FirstStage, Fit, Query, fits_of
from probe.recipes.context.visual.photos import Photos
from probe.retrieval.calibration import log_sigmoid
from store.index.rows import Mask
from store.records import Floats, Ids

_INSTANCES = 3  # Of each other thing in a photo, the best this many boxes are looked at.
_ABSENT = -6.0  # The log-probability of a thing of which there is no sign.
_NEVER = -1e6
_SAME_BOX = 0.85  # Two boxes are one if each covers this share of the other.
# Boxes that are apart touch with the first chance, and surely do once an eighth of either is covered.
_TOUCH_APART, _TOUCH_SLOPE = 0.1, 7.2
_AREA_WEIGHT = 0.5  # How much a larger box is preferred to stand for a scene, in logits for each factor of e.


class Evidence:
    """What some photos say about one query. Features have a value for each region of `shortlist`."""

    def __init__(self, query: Query, photos: Photos, first_stage: FirstStage) -> None:
        self.word, self.sense, *self._of_caption = fits_of(query.all_prompts, photos, first_stage)
        self.query, self.photos, self.shortlist = query, photos, photos.shortlist()

    @property
    def unembedded(self) -> Mask:
        return self.photos.unembedded.repeat(self.shortlist.counts)

    def narrow(self, allowed: Mask, margin: float) -> Mask:
        """To the allowed regions that the first stage puts within a margin of their photo's best allowed one."""
        rivals = [self.sense.logit, *([self._scene_fit()] if self.query.thingness < 1 else [])]
        chosen: Mask = allowed & (self.photos.behind(np.where(allowed, rivals, _NEVER)).min(axis=0) <= margin)
        self.shortlist = self.photos.shortlist(chosen)
        return chosen

    def kind_features(self) -> Features:
        some, logits = self.shortlist, self.sense.logit
        features = self._shared_features()
        # Overlap with the photo's two best boxes, which is high for parts and for groups.
        for rank, rows in zip(("best", "second"), self.photos.best_rows(logits[None], 2)[:, 0], strict=True):
            features[f"behind_{rank}"] = some.spread(logits[rows]) - some.of(logits)
            features[f"inside_{rank}"], features[f"around_{rank}"] = some.overlap(rows)
        return features | {
            "word_detector": some.of(self.word.detector),
            "sense_detector": some.of(self.sense.detector),
            "top_share": self.query.sense.top_share,
        }

    def scene_features(self) -> Features:
        """A value for each photo, not for each region."""
        photos = self.photos
        return {
            "word_photo": self.word.photo,
            "best_word_region": photos.highest(self.word.region),
            "best_word_detector": photos.highest(self.word.detector),
            "best_word_logit": photos.highest(self.word.logit),
            "mean_word_in_photo": photos.priors.mean_word_in_photo[photos.block.starts],
        }

    def behind_scene(self) -> Floats:
        """How far each region is behind the large, fitting one that stands for its photo as a scene."""
        return self.shortlist.of(self.photos.behind(self._scene_fit()))

    def context_features(self, kind: Floats, other_offsets: Floats) -> Features:
        query, some, (caption, predicted, *others) = self.query, self.shortlist, self._of_caption
        features = self._shared_features()
        features |= {
            "kind": kind,
            "log_kind": log_sigmoid(kind),
            "caption_photo": some.spread(caption.photo),
            "caption_region": some.of(caption.region),
            "predicted_detector": some.of(predicted.detector - self.photos.scalars.shift[0]),
            "predicted_region": some.of(predicted.region),
            "other_things": float(query.others.thingness.sum()),
            "caption_likeness": query.caption_likeness,
            "brevity": query.brevity,
        }
        # The part of the caption that is at right angles to the word. A colour shows there.
        for side in ("photo", "region"):
            rest = features[f"caption_{side}"] - query.caption_likeness * features[f"word_{side}"]
            features[f"rest_{side}"] = np.asarray(rest) / math.sqrt(1.05 - query.caption_likeness**2)
        return features | self._other_things(others, other_offsets)

    def _shared_features(self) -> dict[str, Floats | float]:
        some = self.shortlist
        priors = zip(self.photos.priors._fields, some.of(self.photos.scalars.priors), strict=True)
        return dict(priors) | {
            "word_region": some.of(self.word.region),
            "sense_region": some.of(self.sense.region),
            "word_photo": some.spread(self.word.photo),
            "sense_photo": some.spread(self.sense.photo),
            "own_share": self.query.sense.own_share,
        }

    def _scene_fit(self) -> Floats:
        fit: Floats = self.word.logit + _AREA_WEIGHT * self.photos.priors.log_area
        return fit

    def _other_things(self, others: list[Fit], offsets: Floats) -> dict[str, Floats | float]:
        """The log-probability that the caption's other things are in the photo, and that they touch the region.

        Each as a mean over the things, and for the thing nearest to the word in the caption.
        """
        names = ("others_present", "others_touching", "nearest_present", "nearest_touching")
        if not others:
            return dict.fromkeys(names, 0.0)
        logits, weights = np.array([fit.logit for fit in others]) + offsets[:, None], self.query.others.thingness
        instances = self.photos.best_rows(logits, _INSTANCES).swapaxes(0, 1)
        found = np.array([self._other_thing(*each) for each in zip(logits, instances, strict=True)])
        return dict(zip(names, [*(weights / weights.sum() @ found.swapaxes(0, 1)), *found[0]], strict=True))

    def _other_thing(self, logits: Floats, instances: Ids) -> Floats:
        present = self.shortlist.spread(log_sigmoid(logits[instances]))
        covered, covering = self.shortlist.overlap(instances)
        if self.query.thingness > 0.5:  # One box is not both things.
            present[np.minimum(covered, covering) > _SAME_BOX] = _ABSENT
        touching = present + np.log(np.minimum(_TOUCH_APART + _TOUCH_SLOPE * np.maximum(covered, covering), 1))
        return np.array([side.max(axis=0, initial=_ABSENT) for side in (present, touching)])
