"""The visual side: each region as a short row of bytes, from which any query's score follows.

A row is two 8-bit vectors, of the detector's class embedding and of the embedder's region vector, and then the
float32 numbers that `Scalars` names.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from probe.recipes.class_head import ClassHead
from probe.recipes.context.lexicon import Lexicon, Words
from probe.recipes.regions import box_areas, redundancy
from probe.recipes.weights import Weights
from store import Regions
from store.index import PhotoCodes
from store.records import IMAGE_TEXT, Floats
from store.vectors import unit

PRIORS = 8
_LABEL_LENGTH = 4.0  # Makes a label's score for its own name about as large as a confident detector's.


class Scalars(NamedTuple):
    """Each is (its count, regions). `steps` turn the two vectors into floats, and `unit_steps` into unit vectors."""

    steps: Floats
    unit_steps: Floats
    boxes: Floats
    shift: Floats
    priors: Floats


SCALAR_COUNTS = (2, 2, 4, 1, PRIORS)


@dataclass(frozen=True, eq=False)
class Meanings:
    """Words as they meet the codes, a row for each. `offset` completes the detector's logit."""

    detector: Floats
    offset: Floats
    region: Floats
    photo: Floats

    def __getitem__(self, rows: slice | list[int] | np.ndarray) -> "Meanings":
        return Meanings(self.detector[rows], self.offset[rows], self.region[rows], self.photo[rows])

    @classmethod
    def join(cls, *parts: "Meanings") -> "Meanings":
        return cls(*(np.concatenate(arrays) for arrays in zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(frozen=True, eq=False)
class Basis(Weights):
    """Maps of text vectors and of centred visual ones into fewer dimensions, which keep their dot products."""

    text: Floats
    visual: Floats
    visual_mean: Floats


@dataclass(frozen=True, eq=False)
class PhotoScale(Weights):
    """`photo_gain` brings a model's cosines to the spread that the networks were fitted on."""

    photo_mean: Floats
    photo_gain: Floats


@dataclass(frozen=True, eq=False)
class FeatureMap(Weights):
    """Learned by `train`: from a detector's features to what `label_embeddings` would give for the right label."""

    feature_mean: Floats
    feature_whitening: Floats
    feature_map: Floats

    def __call__(self, features: np.ndarray) -> Floats:
        classes: Floats = unit((features - self.feature_mean) @ self.feature_whitening) @ self.feature_map
        return classes


def label_embeddings(vectors: Floats) -> Floats:
    """Words' vectors in the detector's space, scaled so that each scores the same for its own word."""
    scaled: Floats = _LABEL_LENGTH * vectors / np.maximum(np.vecdot(vectors, vectors), 1e-6)[:, None]
    return scaled


@dataclass(frozen=True, eq=False)
class RegionVectors:
    """A photo before it is rounded to bytes."""

    detector: Floats
    region: Floats
    photo: Floats
    boxes: Floats
    shift: Floats
    priors: Floats

    def codes(self) -> PhotoCodes:
        sides = (self.detector, self.region)
        steps = [np.abs(side).max(axis=1, keepdims=True) / 127 + 1e-12 for side in sides]
        rounded = [(side / step).round() for side, step in zip(sides, steps, strict=True)]
        unit_steps = [1 / np.maximum(np.linalg.norm(side, axis=1, keepdims=True), 1) for side in rounded]
        scalars = np.column_stack([*steps, *unit_steps, self.boxes, self.shift, self.priors]).astype("<f4")
        vectors = np.hstack(rounded).astype(np.int8)
        return PhotoCodes(self.photo, np.hstack([vectors.view(np.uint8), np.ascontiguousarray(scalars).view(np.uint8)]))


@dataclass(frozen=True, eq=False)
class Coder:
    """Without OWL-ViT's class head, the vector of a region's label stands in for its class embedding."""

    lexicon: Lexicon
    head: ClassHead | None
    detector: Basis
    region: Basis
    photo: PhotoScale
    feature_map: FeatureMap | None = None

    def meanings(self, words: Words) -> Meanings:
        detector, offset = words.detector @ self.detector.text, words.detector @ self.detector.visual_mean
        return Meanings(detector, offset, words.embedder @ self.region.text, words.embedder)

    def vectors(self, regions: Regions) -> RegionVectors:
        """A photo without embeddings counts as an average one to the embedder."""
        embedding = regions.embeddings.get(IMAGE_TEXT)
        photo = embedding.photo.astype(np.float32) - self.photo.photo_mean if embedding else 0 * self.photo.photo_mean
        pooled = np.zeros((len(regions), len(photo)), np.float32)
        if embedding:
            pooled += embedding.regions - self.region.visual_mean
        photo, mean_word = photo * self.photo.photo_gain, self.lexicon.embedder_mean
        classes, shift, strength, support = self.class_embeddings(regions)
        detector, region = (classes - self.detector.visual_mean) @ self.detector.visual, pooled @ self.region.visual
        areas, log_area = box_areas(regions.boxes)
        overlap = redundancy(regions.boxes, areas, unit(detector if self.head else region), strength)
        fit_of_any_word = (pooled @ mean_word * self.photo.photo_gain, np.full(len(regions), photo @ mean_word))
        priors = np.column_stack([strength, support, *overlap, log_area, *fit_of_any_word]).astype(np.float32)
        boxes = regions.boxes / np.maximum(regions.boxes.max(), 1)
        return RegionVectors(detector, region, photo, boxes, shift, priors)

    def class_embeddings(self, regions: Regions) -> tuple[Floats, Floats, Floats, Floats]:
        """With each region's logit for the mean word, and two measures of how sure the detector is of a thing there."""
        lexicon = self.lexicon
        if self.head:
            classes, shift = self.head(regions.features.astype(np.float32))
            shift += classes @ lexicon.detector_mean
            logits = classes @ lexicon.words.detector[: int(lexicon.name_count[0])].T + shift[:, None]
            top = logits.max(axis=1)
            return classes, shift, top, top + np.log(np.exp(logits - top[:, None]).sum(axis=1))
        rows = {label: lexicon.row_of(label) for label in set(regions.labels)}
        known = np.array([rows[label] is not None for label in regions.labels], np.float32)
        classes = known[:, None] * label_embeddings(
            lexicon.words.detector[[rows[each] or 0 for each in regions.labels]]
        )
        if self.feature_map:
            classes = np.divide(classes + 1.5 * self.feature_map(regions.features), 1 + known[:, None])
            known = np.ones_like(known)
        # Confidences of different detectors are on different scales, so only their order counts.
        place = (regions.confidences[None, :] > regions.confidences[:, None]).sum(axis=1)
        return classes, 0 * known, -np.log1p(place).astype(np.float32), known
