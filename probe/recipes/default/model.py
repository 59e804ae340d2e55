"""The default probe at work, in NumPy.

Before folding, a region is [anchor, look, scene of its photo, prior], and a query has the same four blocks.
"""

import numpy as np

from probe.encoders.text_features import TextFeatures
from probe.model import Probe, unit
from probe.recipes.default.visual_features import VisualFeatures, visual_features
from store import Regions
from store.records import Floats

Tensors = dict[str, Floats]
_MOST_STRETCH = 2


class Model(Probe):
    def queries(self, reading: TextFeatures, context: Floats | float = 1.0) -> Floats:
        vectors: Floats = query_blocks(reading, self.tensors, context) @ self.tensors["query_basis"]
        return vectors

    def project(self, regions: Regions) -> Floats:
        if not len(regions):
            return self.sample_queries[:0]
        vectors: Floats = (
            region_blocks(visual_features(regions, self.tensors), self.tensors) @ self.tensors["region_basis"]
        )
        return vectors


def text_inputs(reading: TextFeatures, tensors: Tensors) -> tuple[Floats, Floats, Floats]:
    """The word's inputs, the caption's inputs, and the tower's three vectors (of width 0 without a tower)."""
    prompts = np.zeros((len(reading.encoded), 3, 0), np.float32)
    if reading.tower is not None:
        prompts = unit(reading.tower @ tensors["text_projection"])
    word = np.array([np.concatenate([encoded.early, encoded.sequence.mean(axis=0)]) for encoded in reading.encoded])
    caption = np.array([encoded.caption for encoded in reading.encoded])
    return np.hstack([word, prompts[:, 0]]), np.hstack([caption, prompts[:, 1]]), prompts


def query_blocks(reading: TextFeatures, tensors: Tensors, context: Floats | float = 1.0) -> Floats:
    word, caption, prompts = text_inputs(reading, tensors)
    caption_share, scene_weight, description_length = tensors["context_weights"]
    # "Black" moves the prompt far less than "orange" does, so the step is evened out. A longer one loses the noun.
    step = prompts[:, 2] - prompts[:, 0]
    step *= np.minimum(description_length / (np.linalg.norm(step, axis=1, keepdims=True) + 1e-6), _MOST_STRETCH)
    anchor = prompts[:, 0] + context * caption_share * (prompts[:, 1] - prompts[:, 0]) + np.minimum(context, 1) * step
    look = (word - tensors["word_mean"]) @ tensors["word_map"]
    scene = scene_weight * unit((caption - tensors["caption_mean"]) @ tensors["caption_map"])
    if "usual_scene_map" in tensors:  # What every photo of the thing shares cannot tell which one is meant.
        scene -= (prompts[:, 0] - tensors["prompt_mean"]) @ tensors["usual_scene_map"]
    return np.hstack([anchor, look, context * scene, np.ones((len(word), 1))], dtype=np.float32)


def scene_inputs(gist: Floats, presence: Floats, tensors: Tensors) -> Floats:
    parts = {"gist": gist, "presence": presence}
    whitened = [unit((part - tensors[f"{name}_mean"]) @ tensors[f"{name}_whitening"]) for name, part in parts.items()]
    return np.concatenate(whitened, axis=-1)


def region_blocks(visual: VisualFeatures, tensors: Tensors) -> Floats:
    scene = unit(scene_inputs(visual.pooled, visual.presence, tensors) @ tensors["scene_map"])
    prior = visual.prior_features @ tensors["prior_weights"]
    scenes = np.broadcast_to(scene, (len(prior), len(scene)))
    return np.hstack([visual.class_embeddings, visual.whitened, scenes, prior[:, None]], dtype=np.float32)
