"""What a detector says of its regions, as vectors that a word's vector is multiplied with."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from probe.recipes.class_head import ClassHead
from probe.recipes.context.text.lexicon import Lexicon
from probe.recipes.weights import Tensors, Weights
from store import Regions
from store.records import Floats
from store.vectors import unit

_LABEL_LENGTH = 4.0  # Makes a label's score for its own name about as large as a confident detector's.
_LEARNED_WEIGHT = 1.5  # Of a learned feature map, against 1 for the region's label.


class Classes(NamedTuple):
    """A row for each region. The detector's logit for a word is its product with `embeddings`, plus `shift`.

    `strength` and `support` are two measures of how sure the detector is of any thing there.
    """

    embeddings: Floats
    shift: Floats
    strength: Floats
    support: Floats


class DetectorHead(Protocol):
    @property
    def open_vocabulary(self) -> bool:
        """Whether the embeddings come from the detector's own head, and so tell how a region looks."""

    def __call__(self, regions: Regions) -> Classes: ...


@dataclass(frozen=True, eq=False)
class OwlVitHead:
    """`strength` is the best logit of the lexicon's names, and `support` the log of the sum of their odds."""

    lexicon: Lexicon
    weights: ClassHead
    open_vocabulary = True

    def __call__(self, regions: Regions) -> Classes:
        embeddings, shift = self.weights(regions.features.astype(np.float32))
        shift += embeddings @ self.lexicon.detector_mean
        logits = embeddings @ self.lexicon.name_words.detector.T + shift[:, None]
        top = logits.max(axis=1)
        return Classes(embeddings, shift, top, top + np.log(np.exp(logits - top[:, None]).sum(axis=1)))


@dataclass(frozen=True, eq=False)
class FeatureMap(Weights):
    """Learned by `train`: from a detector's features to what `label_embeddings` would give for the right label."""

    feature_mean: Floats
    feature_whitening: Floats
    feature_map: Floats

    def __call__(self, features: np.ndarray) -> Floats:
        classes: Floats = unit((features - self.feature_mean) @ self.feature_whitening) @ self.feature_map
        return classes


@dataclass(frozen=True, eq=False)
class LabelHead:
    """For any other detector: the vector of a region's label stands in for its class embedding."""

    lexicon: Lexicon
    feature_map: FeatureMap | None = None
    open_vocabulary = False

    def __call__(self, regions: Regions) -> Classes:
        rows = {label: self.lexicon.row_of(label) for label in set(regions.labels)}
        known = np.array([rows[label] is not None for label in regions.labels], np.float32)
        labels = self.lexicon.words.detector[[rows[label] or 0 for label in regions.labels]]
        embeddings = known[:, None] * label_embeddings(labels)
        if self.feature_map:
            learned = _LEARNED_WEIGHT * self.feature_map(regions.features)
            embeddings, known = np.divide(embeddings + learned, 1 + known[:, None]), np.ones_like(known)
        # Confidences of different detectors are on different scales, so only their order counts.
        place = (regions.confidences[None, :] > regions.confidences[:, None]).sum(axis=1)
        return Classes(embeddings, 0 * known, -np.log1p(place).astype(np.float32), known)


def load_head(tensors: Tensors, lexicon: Lexicon) -> DetectorHead:
    if weights := ClassHead.load_if_saved(tensors):
        return OwlVitHead(lexicon, weights)
    return LabelHead(lexicon, FeatureMap.load_if_saved(tensors))


def label_embeddings(vectors: Floats) -> Floats:
    """Words' vectors in the detector's space, scaled so that each scores the same for its own word."""
    scaled: Floats = _LABEL_LENGTH * vectors / np.maximum(np.vecdot(vectors, vectors), 1e-6)[:, None]
    return scaled
