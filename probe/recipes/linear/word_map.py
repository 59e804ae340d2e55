"""Learning what a word looks like: ridge regression from its vectors to the regions that it means.

Refining this by InfoNCE was worse on validation photos: it learns what captions dwell on, not what things are.
"""

import numpy as np

from probe.data.examples import Examples
from probe.training.linear import ridge
from store.progress import Progress
from store.records import Floats
from store.vectors import unit

_STRENGTH = 0.3
_ROUNDS = 8
_SHARPNESS = 30


def fit_word_map(examples: Examples, words: Floats, whitened: Floats, progress: Progress) -> Floats:
    """`words` are the mentions' standardised inputs, and `whitened` each photo's regions, padded.

    Without labels, a word first means its whole photo, and then in each round the regions that it scores best on.
    """
    usable = np.flatnonzero(examples.positive_mask.any(axis=1))
    words, photos = words[usable], examples.photo_of[usable]
    confidences = examples.padded([regions.confidences.clip(1e-3, 1) for regions in examples.regions])
    prior = (examples.positive_mask[usable] * confidences[photos] ** 2).astype(np.float32)

    def towards(weights: Floats) -> Floats:
        targets = np.array([row @ whitened[photo] for row, photo in zip(weights, photos, strict=True)])
        return ridge(words, unit(targets), _STRENGTH)

    word_map = towards(prior)
    for done in range(0 if examples.labelled else _ROUNDS):
        scores = np.array(
            [whitened[photo] @ query for query, photo in zip(unit(words @ word_map), photos, strict=True)]
        )
        word_map = towards(prior * np.exp(_SHARPNESS * (scores - scores.max(axis=1, keepdims=True))))
        progress("Finding each word's regions", done + 1, _ROUNDS)
    return word_map
