"""The vectors that the index holds, and the queries with which it proposes photos to rescore."""

from dataclasses import dataclass

import numpy as np

from probe.recipes.context.codes import Meanings, RegionVectors
from probe.recipes.context.photos import Photos
from probe.recipes.context.scoring import CAPTION, OTHERS, SENSE, FirstStage, Query
from probe.recipes.weights import Weights
from store.records import Floats

# The caption's weight beside the first stage's logit. The final score weighs it more where the kind is sure, so
# one query cannot stand for it.
_CAPTION_WEIGHTS = (15.0, 60.0)
_RIDGE = 30.0


def wide_regions(vectors: RegionVectors, first_stage: FirstStage) -> Floats:
    prior = first_stage.fit_weights[0] * vectors.shift + vectors.priors @ first_stage.prior_weights + first_stage.bias
    photo = np.broadcast_to(vectors.photo, (len(prior), len(vectors.photo)))
    return np.column_stack([vectors.detector, vectors.region, photo, prior]).astype(np.float32)


def wide_queries(query: Query, first_stage: FirstStage, all_weights: bool = False) -> Floats:
    """The word's sense with a little of the caption, and then the nearest other thing.

    `all_weights` adds the sense with much of the caption, which is what learned queries are often like.
    """
    meanings, (of_detector, of_region) = query.meanings, first_stage.fit_weights
    rest = meanings.photo[CAPTION] - 0.5 * meanings.photo[SENSE]
    rest_in_region = meanings.region[CAPTION] - 0.5 * meanings.region[SENSE]
    scene = (1 - query.thingness) * _CAPTION_WEIGHTS[1] * meanings.photo[SENSE]

    def looking_for(row: int, weight: float) -> Floats:
        region = of_region * meanings.region[row] + 0.3 * weight * rest_in_region
        return np.concatenate([of_detector * meanings.detector[row], region, weight * rest + scene, [1]])

    asked = [(SENSE, weight) for weight in _CAPTION_WEIGHTS[: 2 if query.context and all_weights else 1]]
    if query.context and len(query.others):
        asked.append((OTHERS.start, _CAPTION_WEIGHTS[1]))
    return np.array([looking_for(row, query.context * weight) for row, weight in asked], np.float32)


def learned_query(meanings: Meanings, first_stage: FirstStage, photos: Photos, scores: Floats) -> Floats:
    """The wide query that best predicts the final `scores` of the regions, as a mixture of the meanings' vectors."""
    products = zip(photos.products(meanings.detector, meanings.region), photos.scalars.steps, strict=True)
    prior = first_stage.fit_weights[0] * photos.scalars.shift + first_stage.prior_weights @ photos.scalars.priors
    in_photo = photos.photo_fits(meanings.photo)[:, photos.owner]
    fits = np.vstack([*(side * steps for side, steps in products), in_photo, prior]).T
    spread = fits.std(axis=0) + 1e-6
    inputs = (fits - fits.mean(axis=0)) / spread
    weights = np.linalg.solve(inputs.T @ inputs + _RIDGE * np.eye(len(spread)), inputs.T @ scores) / spread
    sides = zip(np.split(weights[:-1], 3), (meanings.detector, meanings.region, meanings.photo), strict=True)
    return np.concatenate([*(shares @ vectors for shares, vectors in sides), weights[-1:]], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class IndexBasis(Weights):
    """From those wide vectors to the index's."""

    query_basis: Floats
    region_basis: Floats
