"""The weights that need no gradient: whitening, and the detector's own heads."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.cluster import MiniBatchKMeans

from probe.data.examples import Examples
from probe.encoders.owlvit_tower import OwlVitTextTower
from probe.recipes.class_head import ClassHead, load_owlvit
from probe.recipes.linear.terms import PhotoInputs, PriorTerm
from probe.recipes.linear.visual_features import VisualFeatures, VisualSide
from probe.training.linear import compact, whitening
from store import Collection
from store.records import Floats
from store.vectors import unit

_WHITENED_WIDTH = 256
_SAMPLE_PHOTOS = 2000
_PROTOTYPES = 512
_MOST_PROMPTS = 2000
# Weights of the prior's features. Those with a tower come from a logistic fit to people's boxes on COCO's
# training photos; the three for redundancy were then doubled, which validation photos favoured.
_PRIOR_WITH_TOWER = PriorTerm(np.array([1.0, -0.23, -0.42, -1.02, -0.34, -0.62, 0.05], np.float32))
_PRIOR_WITHOUT_TOWER = PriorTerm(np.array([0.4, 0.0], np.float32))


@dataclass(frozen=True)
class Prepared:
    visual: VisualSide
    prior: PriorTerm
    head: ClassHead | None = None
    text_projection: Floats | None = None


def tower_of(collection: Collection) -> str | None:
    """The model whose text tower matches the collection's features, if there is one."""
    if collection.space.detector != "owlvit":
        return None
    return str(collection.manifest.options.get("weights") or collection.space.weights)


def with_tower(name: str, tower: OwlVitTextTower, examples: Examples, withheld: frozenset[str]) -> Prepared:
    model = load_owlvit(name)
    projection = compact(model.owlvit.text_projection.weight.numpy().T)
    labels, counts = np.unique([label for photo in examples.photos for label in photo.labels], return_counts=True)
    names = [label for label in labels[np.argsort(-counts, kind="stable")].tolist() if label not in withheld]
    prompts = compact(unit(tower.read_words(names[:_MOST_PROMPTS]) @ projection))
    return Prepared(replace(_whitening(examples), prompts=prompts), _PRIOR_WITH_TOWER, ClassHead.of(model), projection)


def without_tower(examples: Examples, seed: int) -> Prepared:
    """Clusters of features stand in for the things that a photo may hold."""
    visual = _whitening(examples)
    sample = visual.whiten(_sample_features(examples))
    clusters = MiniBatchKMeans(min(_PROTOTYPES, max(len(sample) // 8, 1)), n_init=1, max_iter=10, random_state=seed)
    prototypes = compact(unit(clusters.fit(sample).cluster_centers_))
    return Prepared(replace(visual, prototypes=prototypes), _PRIOR_WITHOUT_TOWER)


def photo_inputs(visuals: list[VisualFeatures]) -> PhotoInputs:
    def whitened(rows: Floats) -> tuple[Floats, Floats]:
        return rows.mean(axis=0), compact(whitening(rows - rows.mean(axis=0), _WHITENED_WIDTH, power=0.25))

    pooled, presence = np.array([each.pooled for each in visuals]), np.array([each.presence for each in visuals])
    return PhotoInputs(*whitened(pooled), *whitened(presence))


def _sample_features(examples: Examples) -> np.ndarray:
    return np.concatenate([regions.features for regions in examples.regions[:_SAMPLE_PHOTOS]])


def _whitening(examples: Examples) -> VisualSide:
    centred = _sample_features(examples).astype(np.float32)
    mean = centred.mean(axis=0)
    centred -= mean
    return VisualSide(mean, compact(whitening(centred, _WHITENED_WIDTH)))
