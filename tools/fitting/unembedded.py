"""Fit the networks that score photos without embeddings, to imitate the shipped probe on the training photos.

python -m tools.fitting.unembedded COLLECTION captions.json
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import torch
import torch.nn.functional as F

from indexer.captions.reading import read_captions
from probe.data.splits import split_of
from probe.model import save_tensors
from probe.published import shipped_for
from probe.recipes.context.features import Evidence
from probe.recipes.context.model import Model
from probe.recipes.context.perceptron import FeatureNetwork, Perceptron, stacked
from probe.recipes.context.query import Query
from probe.recipes.context.unembedded import CONTEXT_FEATURES, FILE, KIND_FEATURES, kind_features
from probe.recipes.context.visual.photos import Photos
from probe.retrieval.calibration import sigmoid
from probe.retrieval.galleries import MemoryGallery
from probe.text.words import content_words
from probe.training.fitting import Schedule
from store import Collection
from store.records import Floats, Ids
from tools.fitting.networks import train_network

_PHOTOS, _QUERIES, _UNITS = 600, 500, 16
_BEST, _OTHERS = 300, 300  # Regions of each query: those that either side likes best, and a sample of the rest.


def fit(collection: Collection, captions: Path) -> dict[str, Floats]:
    model, texts = shipped_for(collection), read_captions(captions)
    assert isinstance(model, Model)
    photos = [photo for photo in collection.photos() if split_of(photo.identity) == "train"][:_PHOTOS]
    stored = [(photo, collection.regions(photo)) for photo in photos]
    gallery, parts = MemoryGallery(model, stored), model.parts
    full = Photos(gallery.block)
    bare = Photos(MemoryGallery(model, ((photo, replace(each, embeddings={})) for photo, each in stored)).block)
    by_word = defaultdict(list)
    for mention in (at for photo in photos for text in texts.get(photo.path, ()) for at in content_words(text)):
        by_word[mention.word.casefold()].append(mention)
    # Each word is drawn by the root of its count, so that neither people nor rare words fill the sample.
    random = Random(0)
    drawn = random.choices(list(by_word.values()), [len(each) ** 0.5 for each in by_word.values()], k=_QUERIES)
    mentions = model.text_encoders("cpu", "auto").read([random.choice(each) for each in drawn]).mentions
    queries, scoring = [parts.query(each, min(each.words_beside, 1), gallery) for each in mentions], parts.scoring

    def kind_examples(query: Query) -> tuple[Floats, Floats, Floats, Floats]:
        target = scoring.kind_logits(Evidence(query, full, scoring.first_stage))
        evidence = Evidence(query, bare, scoring.first_stage)
        rows, weights = _sampled(target, evidence.sense.logit)
        return (
            stacked(kind_features(evidence, scoring.offsets), KIND_FEATURES).T[rows],
            0 * weights,
            target[rows],
            weights,
        )

    kind = FeatureNetwork(KIND_FEATURES, _imitation([kind_examples(query) for query in queries]))

    def context_examples(query: Query) -> tuple[Floats, Floats, Floats, Floats]:
        target, evidence = scoring(query, full), Evidence(query, bare, scoring.first_stage)
        base = kind(kind_features(evidence, scoring.offsets))
        rows, weights = _sampled(target, base)
        return (
            stacked(scoring.context_features(evidence, base), CONTEXT_FEATURES).T[rows],
            base[rows],
            target[rows],
            weights,
        )

    context = _imitation([context_examples(query) for query in queries if query.context])
    return kind.perceptron.saved("kind.") | context.saved("context.")


def _sampled(target: Floats, own: Floats) -> tuple[Ids, Floats]:
    """Rows, and how many regions each stands for."""
    best = np.union1d(np.argsort(-target)[:_BEST], np.argsort(-own)[:_BEST])
    rest = np.setdiff1d(np.arange(len(target)), best)
    others = np.random.default_rng(int(best.sum())).choice(rest, _OTHERS)
    weights = np.concatenate([np.ones(len(best)), np.full(_OTHERS, len(rest) / _OTHERS)], dtype=np.float32)
    return np.concatenate([best, others]), weights


def _imitation(examples: Sequence[tuple[Floats, Floats, Floats, Floats]]) -> Perceptron:
    """Each has features, a logit that the network adds to, the full probe's logit, and weights."""
    features, base, target, weights = map(np.concatenate, zip(*examples, strict=True))
    start, chances, shares = map(torch.tensor, (base, sigmoid(target), weights / np.vdot(weights, sigmoid(target))))

    def loss(logits: torch.Tensor, batch: torch.Tensor) -> torch.Tensor:
        return len(shares) * F.binary_cross_entropy_with_logits(start[batch] + logits, chances[batch], shares[batch])

    return train_network(features, loss, _UNITS, Schedule(4096, 0.03, steps=2500, cosine_decay=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collection", type=Path)
    parser.add_argument("captions", type=Path)
    given = parser.parse_args()
    with Collection(given.collection) as opened:
        save_tensors(fit(opened, given.captions), FILE)
