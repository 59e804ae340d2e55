"""The fixed part of the visual side: what the probe sees in a photo's regions."""

from dataclasses import dataclass

import numpy as np

from probe.model import unit
from store import Regions
from store.records import Floats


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


def visual_features(regions: Regions, tensors: dict[str, Floats]) -> VisualFeatures:
    features = regions.features.astype(np.float32)
    whitened = unit((features - tensors["feature_mean"]) @ tensors["whitening"])
    extent = np.maximum(regions.boxes[:, 2:].max(axis=0), 1).prod()
    areas = np.maximum((regions.boxes[:, 2:] - regions.boxes[:, :2]).clip(min=0).prod(axis=1), 1e-5 * extent)
    log_area = np.log(areas / extent)
    if "class_head" in tensors:
        class_embeddings, shift = _class_head(features, tensors)
        logits = class_embeddings @ tensors["prompts"].T + shift[:, None]
        # The probe's own prompts, not the stored confidences: those depend on the user's vocabulary.
        top = logits.max(axis=1)
        confidence = np.exp(-np.logaddexp(0, -top))
        rivals = top + np.log(np.exp(logits - top[:, None]).sum(axis=1))
        certainty = np.logaddexp(0, 2 * (top + 1.5)) / 2
        prior_features = [shift, rivals, certainty, *_redundancy(regions.boxes, areas, whitened, top), log_area]
        presence = np.logaddexp(0, logits.max(axis=0) + 4)
    else:
        class_embeddings, confidence = whitened[:, :0], regions.confidences.clip(1e-3, 1)
        prior_features = [np.log(confidence), log_area]
        presence = np.logaddexp(0, 8 * (whitened @ tensors["prototypes"].T).max(axis=0) - 2)
    pooled = unit((confidence * np.exp(log_area / 4)) @ whitened)
    return VisualFeatures(
        whitened, class_embeddings, np.column_stack(prior_features).astype(np.float32), pooled, presence
    )


def _class_head(features: Floats, tensors: dict[str, Floats]) -> tuple[Floats, Floats]:
    """OWL-ViT's logit is (cosine + shift) x scale, where shift and scale follow from the feature."""
    outputs = features @ tensors["class_head"] + tensors["class_head_bias"]
    shift, raw_scale = outputs[:, -2], outputs[:, -1]
    scale = np.where(raw_scale > 0, raw_scale + 1, np.exp(np.minimum(raw_scale, 0)))
    return unit(outputs[:, :-2]) * scale[:, None], shift * scale


def _redundancy(boxes: Floats, areas: Floats, whitened: Floats, strength: Floats) -> tuple[Floats, Floats, Floats]:
    """How far each box is a part of a stronger look-alike, a frame around one, or a group of several."""
    sides = np.minimum(boxes[:, None, 2:], boxes[None, :, 2:]) - np.maximum(boxes[:, None, :2], boxes[None, :, :2])
    shared = sides.clip(min=0).prod(axis=2) * (whitened @ whitened.T).clip(min=0)
    np.fill_diagonal(shared, 0)
    stronger = strength[None, :] > strength[:, None]
    inside, around = shared / areas[:, None], shared / areas[None, :]
    second = np.sort(around, axis=1)[:, max(len(boxes) - 2, 0)]
    return (inside * stronger).max(axis=1), (around * stronger).max(axis=1), second
