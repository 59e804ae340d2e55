"""A small collection with awkward names, a made-up probe, and brute force to compare with."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from store import Collection, Photo
from store.index import Filter, LiveIndex, publish, update_index
from tests.tiny import SPACE, random_regions

LABELS = [
    "cat",
    "Hot Dog",
    'say "hi"',
    "it's",
    "back\\slash\\",
    "100%",
    "a_b",
    "axb",
    '"] or id >= 0',
    "Straße",
    "猫",
    "",
]
FOLDERS = ["a", "a/b", "ab", "a_b", "axb", "100%", "100x", "q\"uo'te", "back\\slash", "Été", "x" * 600]
ROOTS = ["photos", 'other" or root != "']


class Rotation:
    space = SPACE

    def __init__(self, seed=0):
        rng = np.random.default_rng(seed)
        self.matrix = rng.normal(size=(SPACE.width, 16)).astype("f4") / 6
        self.sample_queries = rng.normal(size=(24, 16)).astype("f4")

    def project(self, regions):
        return regions.features.astype("f4") @ self.matrix

    def save(self, directory):
        np.save(directory / "matrix.npy", self.matrix)


def entry(number, seed=None, count=None):
    count = number % 6 if count is None else count  # Some photos have no regions.
    labels = tuple(LABELS[(number + row) % len(LABELS)] for row in range(count))
    photo = Photo(ROOTS[number % 5 == 0], f"{FOLDERS[number % len(FOLDERS)]}/{number}.jpg", 96, 64)
    if number % 4:
        photo = replace(photo, taken=f"2020-01-{1 + number % 28:02}T12:00:00")
    return photo, replace(random_regions(number if seed is None else seed, count), labels=labels)


def matches(photo, regions, where):
    """Which of the photo's regions the filter lets through."""
    wanted = where.root in (None, photo.root) and photo.path.startswith(where.path_prefix)
    if where.taken_from or where.taken_to:
        wanted = wanted and bool(photo.taken) and (where.taken_from or "0") <= photo.taken <= (where.taken_to or "9")
    labels = {label.casefold() for label in where.labels}
    labelled = np.array([not labels or label.casefold() in labels for label in regions.labels], bool)
    return wanted & labelled & (regions.confidences.astype(float) >= (where.min_confidence or 0))


class World:
    def __init__(self, collection, probe=None):
        self.collection, self.probe = collection, probe or Rotation()

    @classmethod
    @contextmanager
    def make(cls, directory, uri, photos=120):
        options = {"backend": "milvus", "milvus_uri": uri} if uri else {}
        with Collection.create(directory, SPACE, options) as collection:
            world = cls(collection)
            world.add(range(photos))
            world.publish()
            yield world

    @property
    def state(self):
        return self.collection.manifest.publication.index

    def add(self, numbers, **how):
        with self.collection.writer("test") as writer:
            writer.put([entry(number, **how) for number in numbers])

    def remove(self, numbers):
        with self.collection.writer("test") as writer:
            writer.remove([(photo.root, photo.path) for photo, _ in map(entry, numbers)])

    def publish(self, probe=None, **options):
        with self.collection.writer("test") as writer:
            publish(writer, probe or self.probe, "cpu", **options)
        self.probe = probe or self.probe

    def update(self, **options):
        with self.collection.writer("test") as writer:
            writer.update_manifest(options=self.collection.manifest.options | options)
            update_index(writer, self.probe, "cpu")

    def open(self):
        return LiveIndex(self.collection, self.probe, self.state, "cpu")

    def brute_force(self, k, where=None, probe=None):
        where, probe, ids, vectors = where or Filter(), probe or self.probe, [], [np.empty((0, 16))]
        for photo, regions in self.collection.scan():
            rows = np.flatnonzero(matches(photo, regions, where))
            ids += (photo.id + rows).tolist()
            vectors.append(probe.project(regions).astype("f2")[rows] if len(rows) else vectors[0])
        scores = probe.sample_queries @ np.concatenate(vectors).T
        best = np.argsort(-scores, kind="stable")[:, :k]
        return np.array(ids, int)[best], np.take_along_axis(scores, best, 1)

    def assert_right(self, index=None, k=10, where=None, probe=None, exact=False):
        found = (index or self.open()).search((probe or self.probe).sample_queries, k, where, exact)
        ids, scores = self.brute_force(k, where, probe)
        # Sums in another order may swap two hits that score all but the same.
        assert [sorted(hits.ids) for hits in found] == np.sort(ids).tolist(), where
        np.testing.assert_allclose([hits.scores for hits in found], scores, atol=1e-4)
        for hits in found[:2]:
            assert hits.photos.tolist() == [patch.photo.id for patch in self.collection.patches(hits.ids)]
        return ids.shape[1]
