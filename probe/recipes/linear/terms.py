"""The four terms of the score. Each has a query side and a region side, whose dot product is the term."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from probe.encoders.text_features import TextFeatures
from probe.recipes.linear.visual_features import VisualFeatures
from probe.recipes.weights import Weights
from store.records import Floats
from store.vectors import unit

Context = Floats | float
_MOST_STRETCH = 2


@dataclass(frozen=True, eq=False)
class TextInputs:
    """A row for each mention. `prompts` is (mentions, 3, width): word, caption and described word, in the tower."""

    word: Floats
    caption: Floats
    prompts: Floats

    @classmethod
    def of(cls, text: TextFeatures, text_projection: Floats | None) -> Self:
        prompts = np.zeros((len(text.encoded), 3, 0), np.float32)
        if text.tower is not None and text_projection is not None:
            prompts = unit(text.tower @ text_projection)
        word = np.array([np.concatenate([encoded.early, encoded.sequence.mean(axis=0)]) for encoded in text.encoded])
        caption = np.array([encoded.caption for encoded in text.encoded])
        return cls(np.hstack([word, prompts[:, 0]]), np.hstack([caption, prompts[:, 1]]), prompts)


@dataclass(frozen=True, eq=False)
class DetectorTerm(Weights):
    """The detector's own logit, for the word's prompt moved towards the caption and the word as described.

    `context_weights` are the caption's share, the scene term's weight, and the length of the description's step.
    """

    context_weights: Floats
    text_projection: Floats | None = None

    def queries(self, text: TextInputs, context: Context) -> Floats:
        word, caption, described = text.prompts.swapaxes(0, 1)
        caption_share, _, length = self.context_weights
        # "Black" moves the prompt far less than "orange" does, so the step is evened out. A longer one loses the noun.
        step = described - word
        step *= np.minimum(length / (np.linalg.norm(step, axis=1, keepdims=True) + 1e-6), _MOST_STRETCH)
        moved: Floats = word + context * caption_share * (caption - word) + np.minimum(context, 1) * step
        return moved

    def regions(self, visual: VisualFeatures) -> Floats:
        return visual.class_embeddings


@dataclass(frozen=True, eq=False)
class WordTerm(Weights):
    """How well a region's whitened feature matches the one that the word's vectors predict."""

    word_mean: Floats
    word_map: Floats

    def queries(self, text: TextInputs, context: Context) -> Floats:
        predicted: Floats = (text.word - self.word_mean) @ self.word_map
        return predicted

    def regions(self, visual: VisualFeatures) -> Floats:
        return visual.whitened


@dataclass(frozen=True, eq=False)
class PhotoInputs(Weights):
    """Whitens a whole photo's pooled feature, which is saved as its gist, and its presence of things."""

    gist_mean: Floats
    gist_whitening: Floats
    presence_mean: Floats
    presence_whitening: Floats

    def __call__(self, visual: VisualFeatures) -> Floats:
        pooled = unit((visual.pooled - self.gist_mean) @ self.gist_whitening)
        return np.concatenate([pooled, unit((visual.presence - self.presence_mean) @ self.presence_whitening)])


@dataclass(frozen=True, eq=False)
class SceneMaps(Weights):
    caption_mean: Floats
    caption_map: Floats
    scene_map: Floats
    prompt_mean: Floats | None = None
    usual_scene_map: Floats | None = None


@dataclass(frozen=True, eq=False)
class SceneTerm:
    """How well the whole photo matches the caption."""

    inputs: PhotoInputs
    maps: SceneMaps
    weight: float

    def queries(self, text: TextInputs, context: Context) -> Floats:
        maps = self.maps
        scene = self.weight * unit((text.caption - maps.caption_mean) @ maps.caption_map)
        if maps.usual_scene_map is not None and maps.prompt_mean is not None:
            # What every photo of the thing shares cannot tell which one is meant.
            scene -= (text.prompts[:, 0] - maps.prompt_mean) @ maps.usual_scene_map
        return context * scene

    def regions(self, visual: VisualFeatures) -> Floats:
        scene = unit(self.inputs(visual) @ self.maps.scene_map)
        return np.broadcast_to(scene, (len(visual.whitened), len(scene)))


@dataclass(frozen=True, eq=False)
class PriorTerm(Weights):
    """How likely a region is to be one whole object, whatever the query."""

    prior_weights: Floats

    def queries(self, text: TextInputs, context: Context) -> Floats:
        return np.ones((len(text.word), 1), np.float32)

    def regions(self, visual: VisualFeatures) -> Floats:
        prior: Floats = (visual.prior_features @ self.prior_weights)[:, None]
        return prior


@dataclass(frozen=True, eq=False)
class Terms:
    """Side by side, in this order, they make a query's and a region's vector before the index's basis."""

    detector: DetectorTerm
    word: WordTerm
    scene: SceneTerm
    prior: PriorTerm

    def queries(self, text: TextInputs, context: Context = 1.0) -> Floats:
        return np.hstack([term.queries(text, context) for term in vars(self).values()], dtype=np.float32)

    def regions(self, visual: VisualFeatures) -> Floats:
        return np.hstack([term.regions(visual) for term in vars(self).values()], dtype=np.float32)
