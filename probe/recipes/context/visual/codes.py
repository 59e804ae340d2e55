"""Each region as a short row of bytes, from which any query's score follows.

A row is two 8-bit vectors, of the detector's class embedding and of the embedder's region vector, and then the
float32 numbers that `Scalars` names.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from probe.recipes.context.text.lexicon import Lexicon, Words
from probe.recipes.context.visual.heads import DetectorHead
from probe.recipes.context.visual.products import Factors
from probe.recipes.regions import box_areas, redundancy
from probe.recipes.weights import Weights
from store import Regions
from store.index import PhotoCodes
from store.records import IMAGE_TEXT, Floats
from store.vectors import unit

_LEAST_STRETCH = 0.05  # As a share of the mean one. Beyond it, the rounding to bytes would be enlarged.


class Priors(NamedTuple):
    """What is known of each region before any word is asked for. The order is that of the stored codes."""

    strength: Floats
    support: Floats
    inside_stronger: Floats
    around_stronger: Floats
    around_several: Floats
    log_area: Floats
    mean_word_in_region: Floats
    mean_word_in_photo: Floats


class Scalars(NamedTuple):
    """Each is (its count, regions). `steps` turn the two vectors into floats, and `unit_steps` into unit vectors.

    `boxes` are x1, y1, x2, y2, divided by the photo's largest coordinate.
    """

    steps: Floats
    unit_steps: Floats
    boxes: Floats
    shift: Floats
    priors: Floats


SCALAR_COUNTS = (2, 2, 4, 1, len(Priors._fields))


@dataclass(frozen=True, eq=False)
class Prompts:
    """Texts as vectors in the codes' bases, a row for each. `offset` completes the detector's logit."""

    detector: Floats
    offset: Floats
    region: Floats
    photo: Floats

    def __getitem__(self, rows: slice | list[int] | np.ndarray) -> "Prompts":
        return Prompts(self.detector[rows], self.offset[rows], self.region[rows], self.photo[rows])

    @classmethod
    def join(cls, *parts: "Prompts") -> "Prompts":
        sides = ((part.detector, part.offset, part.region, part.photo) for part in parts)
        return cls(*map(np.concatenate, zip(*sides, strict=True)))

    @cached_property
    def factors(self) -> Factors:
        return Factors(self.detector, self.region)


@dataclass(frozen=True, eq=False)
class Basis(Weights):
    """Maps of text vectors and of centred visual ones into fewer dimensions, which keep their dot products."""

    text: Floats
    visual: Floats
    visual_mean: Floats

    @cached_property
    def evening(self) -> Floats:
        """`visual` stretches the directions in which words differ. This undoes that, for telling like things apart."""
        stretches, directions = np.linalg.eigh(self.visual.T @ self.visual)
        matrix: Floats = directions / np.sqrt(stretches + _LEAST_STRETCH * stretches.mean() + 1e-12)
        return matrix


@dataclass(frozen=True, eq=False)
class PhotoScale(Weights):
    """`photo_gain` brings a model's cosines to the spread that the networks were fitted on."""

    photo_mean: Floats
    photo_gain: Floats


@dataclass(frozen=True, eq=False)
class RegionVectors:
    """A photo's codes before they are rounded to bytes. All but `photo` have a row for each region."""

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
    """Brings words and regions into the same bases."""

    lexicon: Lexicon
    head: DetectorHead
    detector: Basis
    region: Basis
    photo: PhotoScale

    def prompts(self, words: Words) -> Prompts:
        detector, offset = words.detector @ self.detector.text, words.detector @ self.detector.visual_mean
        return Prompts(detector, offset, words.embedder @ self.region.text, words.embedder)

    def in_regions(self, vectors: Floats) -> Factors:
        """For vectors of the embedder alone."""
        return Factors(np.zeros((0, self.detector.text.shape[1]), np.float32), vectors @ self.region.text)

    def vectors(self, regions: Regions) -> RegionVectors:
        """The embedder's side is all zeros for a photo without embeddings, which is how scoring knows it."""
        embedding = regions.embeddings.get(IMAGE_TEXT)
        photo = embedding.photo.astype(np.float32) - self.photo.photo_mean if embedding else 0 * self.photo.photo_mean
        pooled = np.zeros((len(regions), len(photo)), np.float32)
        if embedding:
            pooled += embedding.regions - self.region.visual_mean
        photo, mean_word, classes = photo * self.photo.photo_gain, self.lexicon.embedder_mean, self.head(regions)
        detector = (classes.embeddings - self.detector.visual_mean) @ self.detector.visual
        region, (areas, log_area) = pooled @ self.region.visual, box_areas(regions.boxes)
        looks = unit(detector if self.head.open_vocabulary else region)
        priors = Priors(
            classes.strength,
            classes.support,
            *redundancy(regions.boxes, areas, looks, classes.strength),
            log_area,
            mean_word_in_region=pooled @ mean_word * self.photo.photo_gain,
            mean_word_in_photo=np.full(len(regions), photo @ mean_word),
        )
        boxes = regions.boxes / np.maximum(regions.boxes.max(), 1)
        return RegionVectors(detector, region, photo, boxes, classes.shift, np.column_stack(priors).astype(np.float32))
