"""A probe that changes nothing, so that the right answer of a search can be worked out directly."""

from dataclasses import replace

import numpy as np

from store import Photo
from store.maintenance.verify import verify_published, verify_records
from store.records import Embedding, EmbeddingSpace
from tests.tiny import SPACE, random_regions

EMBEDDER = EmbeddingSpace("toy-clip", "first", "crops", 8)


class Identity:
    space = SPACE
    sample_queries = np.random.default_rng(0).normal(size=(512, SPACE.width)).astype(np.float32)

    def project(self, regions):
        return regions.features.astype(np.float32)

    def save(self, directory):
        (directory / "probe.json").write_text("{}")


def entry(seed, path=None, count=4, root="photos"):
    return Photo(root, path or f"{seed}.jpg", 96, 64), random_regions(seed, count)


def embedding(seed, count=4):
    vectors = np.random.default_rng([seed, 1]).normal(size=(count + 1, EMBEDDER.width)).astype(np.float16)
    return Embedding(vectors[0], vectors[1:])


def embedded(seed, path=None, count=4):
    """An entry that has the embedding "clip"."""
    photo, regions = entry(seed, path, count)
    return photo, replace(regions, embeddings={"clip": embedding(seed, count)})


def brute_force(collection, query, k, keep=lambda photo, regions, row: True):
    scored = [
        (-float(regions.features[row].astype(np.float64) @ query), photo.id + row)
        for photo, regions in collection.scan()
        for row in range(len(regions))
        if keep(photo, regions, row)
    ]
    return [patch_id for _, patch_id in sorted(scored)[:k]]


def faults(collection):
    return verify_records(collection) or verify_published(collection)
