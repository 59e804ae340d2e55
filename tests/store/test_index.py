import os

import faiss
import numpy as np
import pytest

from store import parts
from store.errors import DamagedError, InvalidInputError
from store.index import Filter, LiveIndex, publish, update_index
from store.index.faiss import shard, tuning
from tests.store.plain import Identity, brute_force, entry

QUERIES = np.random.default_rng(1).normal(size=(40, 32)).astype(np.float32)


def opened(collection, device="cpu"):
    return LiveIndex(collection, Identity(), collection.manifest.publication.index, device)


def shard_names(collection):
    return [part.name for part in collection.manifest.publication.index.parts]


@pytest.fixture
def large(collection, monkeypatch):
    """Large enough, under a lowered limit, to get an inverted index."""
    monkeypatch.setitem(tuning.FLAT_ROWS, "cpu", 1000)
    with collection.writer("test") as writer:
        writer.put([entry(seed, f"{seed % 2}/{seed}.jpg", count=50) for seed in range(200)])
        publish(writer, Identity(), "cpu")
    return collection


def test_a_large_index_is_tuned_to_its_recall_target(large):
    index, (info,) = opened(large), large.manifest.publication.index.details["shards"]
    exact = index.search(QUERIES, 10, exact=True)
    assert exact[0].ids.tolist() == brute_force(large, QUERIES[0], 10)
    recall = np.mean([np.isin(a.ids, b.ids).mean() for a, b in zip(exact, index.search(QUERIES, 10), strict=True)])
    assert index.approximate
    assert info["recall"] >= tuning.RECALL_TARGET
    assert 0 < info["probes"] < 200
    assert recall >= 0.95


def test_the_index_is_saved_in_cpu_form_for_inner_products(large):
    saved = faiss.read_index(str(large.directory / "published" / shard_names(large)[0] / "index.faiss"))
    assert (saved.ntotal, saved.metric_type) == (10_000, faiss.METRIC_INNER_PRODUCT)


@pytest.mark.parametrize("k", [1, 10, 900, 6000])
@pytest.mark.parametrize(
    ("where", "keep"),
    [
        (Filter(folder="1"), lambda photo, regions, row: photo.path.startswith("1/")),
        (Filter(("CAT",)), lambda photo, regions, row: regions.labels[row] == "cat"),
        (Filter(min_confidence=0.995), lambda photo, regions, row: regions.confidences[row] >= 0.995),
        (Filter(("unicorn",)), lambda photo, regions, row: False),
    ],
)
def test_an_approximate_index_still_fills_a_filtered_search(large, where, keep, k):
    matching = brute_force(large, QUERIES[0], 10**6, keep)
    (hits,) = opened(large).search(QUERIES[:1], k, where)
    assert len(set(hits.ids.tolist())) == min(k, len(matching))
    assert set(hits.ids.tolist()) <= set(matching)


def test_adding_a_few_photos_leaves_the_large_shard_alone(large):
    (first,) = shard_names(large)
    with large.writer("test") as writer:
        for seed in range(1000, 1032):
            writer.put([entry(seed)])
            update_index(writer, Identity(), "cpu")
            assert shard_names(large)[0] == first
            assert len(shard_names(large)) <= 7
    assert len(list((large.directory / "published").iterdir())) == len(shard_names(large)) + 1


def test_a_shard_is_rewritten_once_much_of_it_is_removed(large):
    (first,) = shard_names(large)
    with large.writer("test") as writer:
        writer.remove([("photos", "0/0.jpg")])
        update_index(writer, Identity(), "cpu")
        assert shard_names(large) == [first]
        writer.remove([(root, path) for _, root, path in large.names("0/")])
        update_index(writer, Identity(), "cpu")
    assert [info["rows"] for info in large.manifest.publication.index.details["shards"]] == [5000]


def test_shards_are_bounded_and_searched_together(collection, monkeypatch):
    monkeypatch.setattr(shard, "MAX_ROWS", 20)
    with collection.writer("test") as writer:
        writer.put([entry(seed) for seed in range(12)])
        publish(writer, Identity(), "cpu")
    assert len(shard_names(collection)) == 3
    assert opened(collection).search(QUERIES[:1], 30)[0].ids.tolist() == brute_force(collection, QUERIES[0], 30)


def test_a_failed_publication_leaves_the_old_one(large):
    class Failing(Identity):
        def project(self, regions):
            raise OSError("No space left on device")

    before = large.manifest.publication
    with large.writer("test") as writer, pytest.raises(OSError, match="No space"):
        publish(writer, Failing(), "cpu")
    assert large.manifest.publication == before
    assert {path.name for path in (large.directory / "published").iterdir()} == {part.name for part in before.parts}


def test_an_open_index_outlives_its_files(large):
    index = opened(large)
    before = index.search(QUERIES[:1], 5)[0].ids
    with large.writer("test") as writer:
        publish(writer, Identity(), "cpu")
    assert np.array_equal(index.search(QUERIES[:1], 5)[0].ids, before)


@pytest.mark.parametrize("name", ["index.faiss", "vectors.f16", "rows.npy"])
def test_a_truncated_index_names_the_cure(large, name):
    os.truncate(large.directory / parts.PUBLISHED / shard_names(large)[0] / name, 100)
    with pytest.raises(DamagedError, match=r"truncated.*check --repair"):
        opened(large)


@pytest.mark.skipif(faiss.get_num_gpus() > 0, reason="this machine has a GPU")
def test_cuda_without_a_gpu_is_an_error_and_auto_is_not(large):
    with pytest.raises(InvalidInputError, match="FAISS sees no GPU"):
        opened(large, "cuda")
    assert len(opened(large, "auto").search(QUERIES[:1], 3)[0]) == 3
