import json
import math
import os
import shutil
from dataclasses import replace

import faiss
import numpy as np
import pytest

from store import Collection, parts
from store.errors import DamagedError, InvalidInputError, NewerFormatError
from store.index import Filter, LiveIndex, faiss_device, publish, recent, update_index, verify_index
from store.index.faiss import shard, tuning
from store.index.faiss.vectors import VectorsInMemory, flat_index, scan
from store.lmdb.copies import note_write
from store.reader import RECORDS
from tests.store.plain import Identity, brute_force, entry
from tests.tiny import SPACE

QUERIES = np.random.default_rng(1).normal(size=(40, 32)).astype(np.float32)


def opened(collection, device="cpu"):
    return LiveIndex(collection, Identity(), collection.manifest.publication.index, device)


def shard_names(collection):
    return [part.name for part in collection.manifest.publication.index.parts]


@pytest.fixture(scope="module")
def large_template(tmp_path_factory):
    directory = tmp_path_factory.mktemp("large")
    with (
        pytest.MonkeyPatch.context() as patch,
        Collection.create(directory, SPACE) as made,
        made.writer("test") as writer,
    ):
        patch.setattr(tuning, "FLAT_ROWS", 1000)
        writer.put([entry(seed, f"{seed % 2}/{seed}.jpg", count=50) for seed in range(200)])
        publish(writer, Identity(), "cpu")
    return directory


@pytest.fixture
def large(large_template, tmp_path, monkeypatch):
    """Large enough, under a lowered limit, to get an inverted index."""
    monkeypatch.setattr(tuning, "FLAT_ROWS", 1000)
    directory = shutil.copytree(large_template, tmp_path / "collection")
    note_write(directory / RECORDS)  # A copy would give its new photos other ids.
    with Collection(directory) as collection:
        yield collection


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


@pytest.mark.skipif(faiss_device("auto") == "cuda", reason="this machine has a GPU")
def test_cuda_without_a_gpu_is_an_error_and_auto_is_not(large):
    with pytest.raises(InvalidInputError, match="FAISS sees no GPU"):
        opened(large, "cuda")
    assert len(opened(large, "auto").search(QUERIES[:1], 3)[0]) == 3


@pytest.mark.parametrize("width", [16, 33])
def test_a_scan_gives_the_scores_of_a_flat_index_and_breaks_ties_by_position(width):
    rng = np.random.default_rng(0)
    vectors = np.tile(rng.normal(size=(500, width)).astype(np.float16), (10, 1))
    queries = rng.normal(size=(3, width)).astype(np.float32)
    expected, _ = flat_index(vectors).search(queries, 5000)
    every = scan(VectorsInMemory(vectors), np.arange(5000), queries, 10**6)
    assert np.array_equal([scores for scores, _ in every], expected)
    for (_, ranked), (_, few) in zip(every, scan(VectorsInMemory(vectors), np.arange(5000), queries, 13), strict=True):
        assert ranked[:10].tolist() == list(range(ranked[0], 5000, 500))
        assert np.array_equal(few, ranked[:13])


@pytest.mark.parametrize("options", [{}, {"exact": True}, {"rescore": False, "effort": 2}])
@pytest.mark.parametrize("where", [Filter(), Filter(min_confidence=0.4)])
def test_a_query_gets_the_same_hits_alone_as_in_a_batch(large, where, options):
    index = opened(large)
    for query, together in zip(QUERIES, index.search(QUERIES, 50, where, **options), strict=True):
        (alone,) = index.search(query[None], 50, where, **options)
        assert (alone.ids.tolist(), alone.scores.tolist()) == (together.ids.tolist(), together.scores.tolist())
        assert np.array_equal(alone.photos, alone.ids // 50 * 50)


@pytest.mark.parametrize("where", [Filter(), Filter(folder="1")])
def test_effort_buys_recall_and_candidates_need_no_vectors(large, where, monkeypatch):
    with large.writer("test") as writer:
        writer.remove([("photos", "1/1.jpg")])
    index = opened(large)
    truth, allowed = index.search(QUERIES, 200, where, exact=True), index.search(QUERIES[:1], 10**6, where)[0].ids
    monkeypatch.delattr(shard.VectorFile, "take")
    recalls = []
    for effort in (0.1, math.inf):
        found = index.search(QUERIES, 200, where, effort=effort, rescore=False)
        assert all(np.isin(hits.ids, allowed).all() and (np.diff(hits.scores) <= 0).all() for hits in found)
        recalls.append(np.mean([np.isin(best.ids, hits.ids).mean() for best, hits in zip(truth, found, strict=True)]))
    assert recalls[0] < 0.9 < 0.98 < recalls[1]


def test_scores_from_the_codes_alone_are_close_to_the_exact_ones(large):
    """Shards are merged by them."""
    index = opened(large)
    for query in QUERIES[:4, None]:
        (every,), (found,) = index.search(query, 10**6, exact=True), index.search(query, 200, rescore=False)
        exact = every.scores[np.argsort(every.ids)][np.searchsorted(np.sort(every.ids), found.ids)]
        assert 0 < np.abs(found.scores - exact).max() < 0.05 * every.scores.std()


@pytest.mark.parametrize("saved_with_centroids", [True, False])
def test_near_finds_the_stored_region_wherever_routing_leads(large, saved_with_centroids):
    state = large.manifest.publication.index
    (part,) = state.parts
    if not saved_with_centroids:
        state = replace(
            state, parts=(replace(part, files={n: f for n, f in part.files.items() if "centroids" not in n}),)
        )
    index = LiveIndex(large, Identity(), state, "cpu")
    stored = {photo.id + 3: Identity().project(regions)[3] for photo, regions in large.scan()}
    vectors = np.array(list(stored.values()))
    queries = vectors * (np.arange(32) < 12)  # Like the region, but less so than many a list's route is.

    def found(**options):
        hits = index.search(queries, 30, effort=0.02, **options)
        return {patch for patch, each in zip(stored, hits, strict=True) if patch in each.ids}

    assert len(found()) < len(found(exact=True)) / 2
    assert found(near=vectors) >= found(exact=True)


def test_bad_searches_are_refused(large):
    index = opened(large)
    for options in ({"effort": 0}, {"effort": math.nan}, {"near": QUERIES[:1]}, {"near": QUERIES[:, :5]}):
        with pytest.raises(InvalidInputError):
            index.search(QUERIES, 5, **options)
    assert index.search(QUERIES[:0], 5) == []


def test_a_failed_projection_does_not_break_later_searches(large):
    class Flaky(Identity):
        calls = 0

        def project(self, regions):
            self.calls += 1
            if self.calls == 2:
                raise MemoryError
            return super().project(regions)

    index = LiveIndex(large, Flaky(), large.manifest.publication.index, "cpu")
    with large.writer("test") as writer:
        writer.put([entry(seed) for seed in (1000, 1001, 1002)])
        writer.remove([("photos", "0/0.jpg")])
    with pytest.raises(MemoryError):
        index.search(QUERIES[:1], 5)
    assert sorted(index.search(QUERIES[:1], 10**6)[0].ids) == list(range(50, 10_012))


def test_catching_up_seldom_copies_a_recent_row(collection, monkeypatch):
    merge, copied = recent._merged, []

    def counting(collection, batches):
        copied.extend(len(batch.vectors) for batch in batches)
        return merge(collection, batches)

    monkeypatch.setattr(recent, "_merged", counting)
    index = LiveIndex(collection, Identity(), None, "cpu")
    with collection.writer("test") as writer:
        for seed in range(64):
            writer.put([entry(seed, count=1)])
            (hits,) = index.search(QUERIES[:1], 100)
    assert hits.ids.tolist() == brute_force(collection, QUERIES[0], 100)
    assert sum(copied) <= 64 * 6  # Copying all at each change would make it 64 * 32.


def rewrite_shard_file(collection, **fields):
    publication = collection.manifest.publication
    folder = collection.directory / parts.PUBLISHED / publication.index.parts[0].name
    (folder / "shard.json").write_text(json.dumps(json.loads((folder / "shard.json").read_text()) | fields))
    return replace(publication.index, parts=(parts.seal(folder),))


@pytest.mark.parametrize(
    "renew",
    [
        lambda collection, state: rewrite_shard_file(collection, format=shard.FORMAT + 1),
        lambda collection, state: replace(state, details={"shards": [state.details["shards"][0] | {"bits": 4}]}),
        lambda collection, state: replace(state, details=state.details | {"stamp": {"format": 2}}),
        lambda collection, state: replace(state, backend="qdrant"),
    ],
)
def test_a_newer_index_is_neither_opened_nor_replaced(collection, renew):
    with collection.writer("test") as writer:
        writer.put([entry(0)])
        publish(writer, Identity(), "cpu")
        publication = collection.manifest.publication
        newer = replace(publication, index=renew(collection, publication.index))
        writer.update_manifest(publication=newer)
        for attempt in (
            publish,
            update_index,
            lambda *_: opened(collection),
            lambda *_: verify_index(collection, newer.index),
        ):
            with pytest.raises(NewerFormatError, match="Upgrade wordpatch"):
                attempt(writer, Identity(), "cpu")
    assert collection.manifest.publication == newer
    assert all(parts.verified_folder(collection, part, checksums=True) for part in newer.parts)


def test_publishing_replaces_a_damaged_index_and_keeps_a_damaged_probe(collection):
    with collection.writer("test") as writer:
        writer.put([entry(0)])
        publish(writer, Identity(), "cpu")
        publish(writer, Identity(), "cpu")
        assert not (collection.directory / parts.SET_ASIDE).exists()
        old = collection.manifest.publication
        (collection.directory / parts.PUBLISHED / old.probe.name / "probe.json").write_text("[]")
        writer.update_manifest(publication=replace(old, index=replace(old.index, details={})))
        with pytest.raises(DamagedError, match="list of shards is damaged"):
            opened(collection)
        publish(writer, Identity(), "cpu")
    assert (collection.directory / parts.SET_ASIDE / old.probe.name / "probe.json").read_text() == "[]"
    assert len(opened(collection).search(QUERIES[:1], 9)[0]) == 4
