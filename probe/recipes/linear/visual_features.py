"""The fixed part of the visual side: what the probe sees in a photo's regions."""

from dataclasses import dataclass

import numpy as np

from probe.recipes.class_head import ClassHead
from probe.recipes.regions import box_areas, redundancy
from probe.recipes.weights import Weights
from store import Regions
from store.records import Floats
from store.vectors import unit


@dataclass(frozen=True, eq=False)
class VisualFeatures:
    """`whitened` are unit features, and a region's prior is a weighted sum of its `prior_features`.

    With a text tower, a prompt's dot product with a row of `class_embeddings` is the detector's logit, less its shift.
    `pooled` and `presence` describe the whole photo: its weighted mean feature, and how far each known thing is in it.
    """

    whitened: Floats
    class_embeddings: Floats
    prior_features: Floats
    pooled: Floats
    presence: Floats


@dataclass(frozen=True, eq=False)
class VisualSide(Weights):
    """The things that a photo may hold are the `prompts` of names or, without a class head, `prototypes`."""

    feature_mean: Floats
    whitening: Floats
    prompts: Floats | None = None
    prototypes: Floats | None = None

    def whiten(self, features: np.ndarray) -> Floats:
        return unit((features - self.feature_mean) @ self.whitening)

    def __call__(self, regions: Regions, head: ClassHead | None) -> VisualFeatures:
        features = regions.features.astype(np.float32)
        whitened, (areas, log_area) = self.whiten(features), box_areas(regions.boxes)
        if head and self.prompts is not None:
            class_embeddings, shift = head(features)
            logits = class_embeddings @ self.prompts.T + shift[:, None]
            # The probe's own prompts, not the stored confidences: those depend on the user's vocabulary.
            top = logits.max(axis=1)
            confidence = np.exp(-np.logaddexp(0, -top))
            rivals = top + np.log(np.exp(logits - top[:, None]).sum(axis=1))
            certainty = np.logaddexp(0, 2 * (top + 1.5)) / 2
            prior = [shift, rivals, certainty, *redundancy(regions.boxes, areas, whitened, top), log_area]
            presence = np.logaddexp(0, logits.max(axis=0) + 4)
        else:
            assert self.prototypes is not None
            class_embeddings, confidence = whitened[:, :0], regions.confidences.clip(1e-3, 1)
            prior = [np.log(confidence), log_area]
            presence = np.logaddexp(0, 8 * (whitened @ self.prototypes.T).max(axis=0) - 2)
        pooled = unit((confidence * np.exp(log_area / 4)) @ whitened)
        return VisualFeatures(whitened, class_embeddings, np.column_stack(prior).astype(np.float32), pooled, presence)
