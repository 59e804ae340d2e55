"""A word in its caption as vectors, and how well those fit some photos' regions."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from probe.recipes.context.text.lexicon import Words
from probe.recipes.context.visual.codes import Prompts
from probe.recipes.context.visual.photos import Photos
from probe.recipes.weights import Weights
from store.records import Floats


@dataclass(frozen=True, eq=False)
class Sense:
    """What a word stands for in its caption: a mean of the word and some names, with its own share and the largest."""

    word: Words
    own_share: float = 1.0
    top_share: float = 1.0


class QueryPrompts(NamedTuple):
    """`predicted` is the region that the word's tokens predict. `others` has a row for each other thing named."""

    word: Prompts
    sense: Prompts
    caption: Prompts
    predicted: Prompts
    others: Prompts


@dataclass(frozen=True, eq=False)
class Query:
    """`caption_likeness` is the cosine of caption and word, and `brevity` one over the number of words beside it."""

    prompts: QueryPrompts
    word: Words
    sense: Sense
    others: Words
    caption_likeness: float
    brevity: float
    context: float

    @property
    def thingness(self) -> float:
        return float(self.word.thingness[0])

    @cached_property
    def all_prompts(self) -> Prompts:
        """Joined, so that one product with the codes serves them all. Without context, only two are needed."""
        return Prompts.join(*self.prompts[: None if self.context else 2])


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


class Fit(NamedTuple):
    """How one prompt fits each region: the detector's logit, the embedder's cosine and the first stage's logit.

    `photo` is the embedder's cosine to each whole photo.
    """

    detector: Floats
    region: Floats
    logit: Floats
    photo: Floats


def fits_of(prompts: Prompts, photos: Photos, first_stage: FirstStage) -> list[Fit]:
    detector, region = photos.fits(prompts)
    return list(map(Fit, detector, region, first_stage(photos, detector, region), photos.photo_fits(prompts.photo)))
