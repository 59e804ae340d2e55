"""Learning what the features of a detector without a text tower mean, from labels and captions."""

from collections.abc import Sequence

import numpy as np

from probe.recipes.context.model import Model
from probe.recipes.context.text.encoder import EncodedMention
from probe.recipes.context.visual.heads import FeatureMap, label_embeddings
from probe.recipes.context.visual.photos import Photos
from probe.retrieval.calibration import softmax
from probe.retrieval.galleries import MemoryGallery
from probe.training.linear import compact, ridge, whitening
from store import Regions, StoredPhoto
from store.progress import Progress
from store.vectors import unit

_ROUNDS = 3
_WHITENED_WIDTH = 384
_SAMPLE_PHOTOS = 1000
_STRENGTH = 0.1


def fit_feature_map(
    model: Model,
    photos: Sequence[tuple[StoredPhoto, Regions]],
    readings: Sequence[EncodedMention],
    owners: Sequence[int],
    progress: Progress,
) -> Model:
    """Each mention is paired with the regions of its photo that the probe so far finds best, round after round."""
    sample = np.concatenate([regions.features for _, regions in photos[:_SAMPLE_PHOTOS]], dtype=np.float32)
    mean = sample.mean(axis=0)
    white = compact(whitening(sample - mean, _WHITENED_WIDTH))
    whitened = {photo.id: unit((regions.features - mean) @ white) for photo, regions in photos}
    targets = label_embeddings(np.concatenate([reading.word.detector for reading in readings]))
    # A few common words would otherwise be all that is learned.
    _, word_of, counts = np.unique(targets[:, 0], return_inverse=True, return_counts=True)
    weights = (counts[word_of, None] ** -0.25).astype(np.float32)
    for done in range(1, _ROUNDS + 1):
        gallery, inputs = MemoryGallery(model, photos), []
        for reading, owner in zip(readings, owners, strict=True):
            photo = Photos(gallery.gather([owner]))
            (logits,) = model.parts.first_stage(photo, *photo.fits(model.parts.coder.prompts(reading.word)))
            inputs.append(unit(softmax(2 * logits) @ whitened[owner]))
        mapping = compact(ridge(weights * np.array(inputs), weights * targets, _STRENGTH))
        model = Model(model.card, model.tensors | FeatureMap(mean, white, mapping).saved())
        progress("Finding each word's regions", done, _ROUNDS)
    return model
