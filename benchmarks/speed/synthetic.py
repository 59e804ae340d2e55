"""Collections of any size, made from a real one."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from store import Collection, Photo, Regions
from store.records import IMAGE_TEXT, Embedding
from store.vectors import unit

_PHOTOS_PER_COMMIT = 500


def grow(source: Collection, destination: Path, regions: int) -> None:
    """The real photos first. After them come copies in which each region is mixed, by a random share of up to a half,
    with a random region of the same label, and the photo's vector likewise with a random photo's."""
    real, rng = list(source.scan()), np.random.default_rng(0)
    features = np.concatenate([found.features for _, found in real])
    pooled = np.concatenate([found.embeddings[IMAGE_TEXT].regions for _, found in real])
    rows_of = defaultdict(list)
    for row, label in enumerate(label for photo, _ in real for label in photo.labels):
        rows_of[label].append(row)

    def mixed(found: Regions) -> Regions:
        partners = [rows_of[label][rng.integers(len(rows_of[label]))] for label in found.labels]
        share, own = rng.uniform(0, 0.5, (len(found), 1)).astype(np.float32), found.embeddings[IMAGE_TEXT]
        other = real[rng.integers(len(real))][1].embeddings[IMAGE_TEXT].photo
        whole = unit((1 - share[0]) * own.photo + share[0] * other)
        embedding = Embedding(whole, unit((1 - share) * own.regions + share * pooled[partners]))
        return replace(
            found,
            features=(1 - share) * found.features + share * features[partners],
            embeddings={IMAGE_TEXT: embedding},
        )

    with Collection.create(destination, source.space) as grown, grown.writer("benchmark") as writer:
        writer.declare_embedding(IMAGE_TEXT, source.manifest.embeddings[IMAGE_TEXT])
        number, total, batch = grown.counts().photos, grown.counts().regions, []
        while total < regions:
            photo, found = real[number % len(real)]
            batch.append(
                (
                    Photo("grown", f"{number}.jpg", photo.width, photo.height),
                    found if number < len(real) else mixed(found),
                )
            )
            number, total = number + 1, total + len(found)
            if len(batch) == _PHOTOS_PER_COMMIT or total >= regions:
                writer.put(batch)
                batch = []
