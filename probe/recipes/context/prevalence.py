"""How much likelier a thing is where it is common.

The kind's logit was fitted on everyday photos, in which most things are rare. By Bayes' rule, the same evidence says
more on a building site, where nearly every photo has helmets. The quality page says how the constants were chosen.
"""

import math
from dataclasses import replace

import numpy as np

from probe.recipes.context.features import Evidence
from probe.recipes.context.query import Query
from probe.recipes.context.scoring import Scoring
from probe.recipes.context.visual.photos import Photos
from probe.retrieval.calibration import Calibration
from store.index import PhotoBlock
from store.records import Floats

_USUAL_SHARE = 0.03  # Of everyday photos that have a likely hit for a word.
_OFFSET_WEIGHT = 0.8  # So much of a word's offset stands for its being more common than that.
_UNSEEN_PHOTOS = 10  # Counted as if they lacked the thing, since a few photos say little.
_SURELY_LIKELY = 0.25  # In logits. A photo counts in part below this, so that the lift has no jumps.
_MOST_LIFT = 2.0
# The lift fades out as the detector's best logit in a photo rises to the first, slowly enough to keep photos in order.
_SURE, _FADING = 0.4, 2.0
_USUAL_REGION_FIT, _REGION_SLOPE = 0.09, 15.0  # The embedder's cosine of a word and a right region.
_FULL_PHOTO_FIT, _PHOTO_SLOPE, _MOST_PHOTO_LIFT = 0.1, 20.0, 1.5  # Few everyday photos fit a word better.


def collection_lift(query: Query, sample: PhotoBlock, scoring: Scoring, curve: Calibration) -> float:
    """In logits, from the share of the sample's photos with a likely hit. A thing that has none gets no lift."""
    if len(sample) < 2:
        return 0.0
    photos = Photos(sample)
    evidence = Evidence(replace(query, context=0), photos, scoring.first_stage)
    chosen = evidence.narrow(np.ones(len(evidence.shortlist), bool), 1)
    logits = np.full(len(chosen), -np.inf, np.float32)
    logits[chosen] = curve.logits(scoring.kind_logits(evidence))
    showing = (photos.highest(logits)[~photos.unembedded] / _SURELY_LIKELY).clip(0, 1)
    share = (showing.sum() - 1) / (len(showing) + _UNSEEN_PHOTOS)  # No photo is evidence for itself.
    usual = _USUAL_SHARE * math.exp(_OFFSET_WEIGHT * max(scoring.offsets(query.sense.word)[0], 0))
    return min(math.log(share / usual), _MOST_LIFT) if share > usual else 0.0


def lifts(evidence: Evidence, of_collection: float) -> Floats:
    """For each region: the collection's, where the detector doubts and the embedder agrees, and its photo's."""
    some, sense = evidence.shortlist, evidence.sense
    agreement = (1 + _REGION_SLOPE * (some.of(sense.region) - _USUAL_REGION_FIT)).clip(0, 1.5)
    agreement[evidence.unembedded] = 0.5  # It may or may not.
    doubt = ((_SURE - evidence.photos.highest(sense.detector)) / _FADING).clip(0, 1)
    of_photo = (_PHOTO_SLOPE * (sense.photo - _FULL_PHOTO_FIT)).clip(0, _MOST_PHOTO_LIFT)
    lifted: Floats = evidence.query.thingness * (of_collection * agreement * some.spread(doubt) + some.spread(of_photo))
    return lifted
