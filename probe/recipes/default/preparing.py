"""The tensors that need no gradient: whitening, and the detector's own heads."""

from typing import Any

import numpy as np
from sklearn.cluster import MiniBatchKMeans

from probe.data.examples import Examples
from probe.encoders.tower import TextTower
from probe.model import unit
from probe.recipes.default.model import Tensors
from probe.recipes.default.visual_features import VisualFeatures
from probe.training.linear import compact, whitening
from store import Collection
from store.errors import UnavailableError

_WHITENED_WIDTH = 256
_SAMPLE_PHOTOS = 2000
_PROTOTYPES = 512
_MOST_PROMPTS = 2000
# Weights of the prior's features. Those with a tower come from a logistic fit to people's boxes on COCO's
# training photos; the three for redundancy were then doubled, which validation photos favoured.
_PRIOR_WITH_TOWER = (1.0, -0.23, -0.42, -1.02, -0.34, -0.62, 0.05)
_PRIOR_WITHOUT_TOWER = (0.4, 0.0)


def tower_of(collection: Collection) -> str | None:
    """The model whose text tower matches the collection's features, if there is one."""
    if collection.space.detector != "owlvit":
        return None
    return str(collection.manifest.options.get("weights") or collection.space.weights)


def sample_features(examples: Examples) -> np.ndarray:
    return np.concatenate([regions.features for regions in examples.regions[:_SAMPLE_PHOTOS]])


def whitening_tensors(examples: Examples) -> Tensors:
    centred = sample_features(examples).astype(np.float32)
    mean = centred.mean(axis=0)
    centred -= mean
    return {"feature_mean": mean, "whitening": compact(whitening(centred, _WHITENED_WIDTH))}


def tower_tensors(name: str, tower: TextTower, examples: Examples, withheld: frozenset[str]) -> Tensors:
    from transformers import OwlViTForObjectDetection

    try:
        model: Any = OwlViTForObjectDetection.from_pretrained(name).float().requires_grad_(False)
    except (OSError, ValueError) as error:
        raise UnavailableError(f"The OWL-ViT weights '{name}' cannot be loaded: {error}") from error
    layers = (model.class_head.dense0, model.class_head.logit_shift, model.class_head.logit_scale)
    projection = compact(model.owlvit.text_projection.weight.numpy().T)
    labels, counts = np.unique([label for photo in examples.photos for label in photo.labels], return_counts=True)
    names = [label for label in labels[np.argsort(-counts, kind="stable")].tolist() if label not in withheld]
    return {
        "class_head": compact(np.concatenate([layer.weight.numpy() for layer in layers]).T),
        "class_head_bias": np.concatenate([layer.bias.numpy() for layer in layers]),
        "text_projection": projection,
        "prompts": compact(unit(tower.read_words(names[:_MOST_PROMPTS]) @ projection)),
        "prior_weights": np.array(_PRIOR_WITH_TOWER, np.float32),
    }


def prototype_tensors(examples: Examples, whitened: Tensors, seed: int) -> Tensors:
    """Without a tower, clusters of features stand in for the things that a photo may hold."""
    sample = unit((sample_features(examples) - whitened["feature_mean"]) @ whitened["whitening"])
    clusters = MiniBatchKMeans(min(_PROTOTYPES, max(len(sample) // 8, 1)), n_init=1, max_iter=10, random_state=seed)
    prototypes = unit(clusters.fit(sample).cluster_centers_)
    return {"prototypes": compact(prototypes), "prior_weights": np.array(_PRIOR_WITHOUT_TOWER, np.float32)}


def scene_tensors(visuals: list[VisualFeatures]) -> Tensors:
    tensors = {}
    for name in ("gist", "presence"):
        rows = np.array([getattr(visual, "pooled" if name == "gist" else name) for visual in visuals])
        tensors[f"{name}_mean"] = rows.mean(axis=0)
        tensors[f"{name}_whitening"] = compact(whitening(rows - rows.mean(axis=0), _WHITENED_WIDTH, power=0.25))
    return tensors
