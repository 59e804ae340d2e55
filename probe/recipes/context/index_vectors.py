"""The vectors that the index holds, and the queries with which it proposes photos to rescore.

A wide vector is the detector's side, the embedder's region, its whole photo, and a prior, one after the other.
"""

from dataclasses import dataclass

import numpy as np

from probe.recipes.context.query import FirstStage, Query
from probe.recipes.context.visual.codes import Prompts, RegionVectors
from probe.recipes.weights import Weights
from store.records import Floats

# The caption's weight beside the first stage's logit. The final score weighs it more where the kind is sure, so
# one query cannot stand for it.
_LIGHT_CAPTION, _HEAVY_CAPTION = 15.0, 60.0
_CAPTION_IN_REGION = 0.3  # Its weight in the region's vector, against 1 in the photo's.
# The same two for describing words, by how early the best hits of 27 such queries came among a million regions.
_DESCRIPTION, _DESCRIPTION_IN_REGION = 50.0, 1.0
_SENSE_IN_CAPTION = 0.5  # About this much of a caption's vector is its word's.


@dataclass(frozen=True, eq=False)
class IndexBasis(Weights):
    """From wide vectors to the index's. `usual_lengths` are those of the detector's side and of the region's."""

    query_basis: Floats
    region_basis: Floats
    usual_lengths: Floats

    def likeness_query(self, detector: Floats, region: Floats) -> Floats:
        """For a sum of cosines. The index's vectors are not unit ones, so each side is divided by its usual length."""
        wide = np.concatenate([detector / self.usual_lengths[0], region / self.usual_lengths[1]])
        query: Floats = wide @ self.query_basis[: len(wide)]
        return query


def wide_regions(vectors: RegionVectors, first_stage: FirstStage) -> Floats:
    prior = first_stage.fit_weights[0] * vectors.shift + vectors.priors @ first_stage.prior_weights + first_stage.bias
    photo = np.broadcast_to(vectors.photo, (len(prior), len(vectors.photo)))
    return np.column_stack([vectors.detector, vectors.region, photo, prior]).astype(np.float32)


def wide_queries(query: Query, first_stage: FirstStage, all_weights: bool = False, described: bool = False) -> Floats:
    """The word's sense with a little of the caption, and then the nearest other thing.

    `all_weights` adds the sense with much of the caption, so that an index is also tuned for such queries.
    With `described`, the caption is only the word with its describing words, which show in the region itself.
    """
    sense, caption, (of_detector, of_region) = query.prompts.sense, query.prompts.caption, first_stage.fit_weights
    rest = caption.photo[0] - _SENSE_IN_CAPTION * sense.photo[0]
    rest_in_region = caption.region[0] - _SENSE_IN_CAPTION * sense.region[0]
    scene = (1 - query.thingness) * _HEAVY_CAPTION * sense.photo[0]
    light, in_region = (_DESCRIPTION, _DESCRIPTION_IN_REGION) if described else (_LIGHT_CAPTION, _CAPTION_IN_REGION)

    def looking_for(thing: Prompts, weight: float) -> Floats:
        region = of_region * thing.region[0] + in_region * weight * rest_in_region
        return np.concatenate([of_detector * thing.detector[0], region, weight * rest + scene, [1]])

    asked = [(sense, light)]
    if query.context and all_weights:
        asked.append((sense, _HEAVY_CAPTION))
    if query.context and len(query.others):
        asked.append((query.prompts.others, _HEAVY_CAPTION))
    return np.array([looking_for(thing, query.context * weight) for thing, weight in asked], np.float32)
