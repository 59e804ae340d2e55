"""Whatever is done to a collection, search agrees with brute force over a plain dictionary."""

import shutil
import tempfile

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from store import Collection
from store.index import Filter, LiveIndex, publish, update_index
from tests.store.plain import Identity, entry, faults
from tests.tiny import SPACE

NAMES = st.tuples(st.sampled_from(["one", "two"]), st.sampled_from(["a/1", "a/2", "ab/1", "a/b/1", "1"]))
FILTERS = st.builds(
    Filter,
    labels=st.sampled_from([(), ("cat",), ("Dog", "hot dog", "bus")]),
    root=st.sampled_from([None, "one"]),
    folder=st.sampled_from([None, "a", "a/b/"]),
    min_confidence=st.sampled_from([None, 0.5]),
)


class LivingCollection(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.directory = tempfile.mkdtemp()
        self.collection = Collection.create(self.directory, SPACE)
        self.index = LiveIndex(self.collection, Identity(), None, "cpu")
        self.expected, self.ids_given, self.seed = {}, set(), 0

    def teardown(self):
        with self.collection.writer("check") as writer:
            assert faults(writer.collection) == []
        self.collection.close()
        shutil.rmtree(self.directory)

    @rule(name=NAMES, count=st.integers(0, 6))
    def add_or_replace(self, name, count):
        self.seed += 1
        photo, regions = entry(self.seed, name[1], count, name[0])
        with self.collection.writer("add") as writer:
            (first,) = writer.put([(photo, regions)])
        assert self.ids_given.isdisjoint(range(first, first + count))
        self.ids_given.update(range(first, first + count))
        self.expected[name] = (first, regions)

    @rule(name=NAMES)
    def remove(self, name):
        with self.collection.writer("remove") as writer:
            assert writer.remove([name]) == (self.expected.pop(name, None) is not None)

    @rule(write=st.sampled_from([publish, update_index]))
    def write_index(self, write):
        with self.collection.writer("index") as writer:
            write(writer, Identity(), "cpu")

    @rule()
    def reopen(self):
        self.collection.close()
        self.collection = Collection(self.directory)
        publication = self.collection.manifest.publication
        self.index = LiveIndex(self.collection, Identity(), publication and publication.index, "cpu")

    @rule(where=FILTERS, k=st.integers(1, 40), exact=st.booleans())
    def search(self, where, k, exact):
        query = np.random.default_rng(k).normal(size=SPACE.width).astype(np.float32)
        scored = [
            (-float(regions.features[row].astype(np.float32) @ query), first + row)
            for (root, path), (first, regions) in self.expected.items()
            for row in range(len(regions))
            if where.root in (None, root)
            and path.startswith(where.folder.rstrip("/") + "/" if where.folder else "")
            and (not where.labels or regions.labels[row] in [label.lower() for label in where.labels])
            and regions.confidences[row] >= (where.min_confidence or 0)
        ]
        (hits,) = self.index.search(query[None], k, where, exact)
        assert hits.ids.tolist() == [patch_id for _, patch_id in sorted(scored)[:k]]

    @invariant()
    def everything_is_found(self):
        self.search(Filter(), 100, exact=False)
        assert self.collection.counts().photos == len(self.expected)


TestLivingCollection = LivingCollection.TestCase
TestLivingCollection.settings = settings(max_examples=25, stateful_step_count=40)
