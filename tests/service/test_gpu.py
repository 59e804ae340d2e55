"""A GPU must give the CPU's results. Without a card, only the comparison itself is tested."""

import numpy as np
import pytest
import torch

from indexer.extractor.options import load_own_embedder
from service.operations import gpu_check
from service.operations.gpu_check import compare_with_cpu
from store import Collection
from store.index import Filter, LiveIndex, faiss_device, publish
from store.index.faiss import tuning
from tests.store.plain import Identity, brute_force, entry
from tests.tiny import SPACE
from tests.tiny_siglip import save_siglip
from wordpatch import Engine, train

needs_gpu = pytest.mark.skipif(
    not (torch.cuda.is_available() and faiss_device("auto") == "cuda"), reason="there is no GPU"
)
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


@pytest.mark.parametrize("device", DEVICES)
def test_search_encoders_and_detector_agree_with_the_cpu(detected_template, device):
    with Collection(detected_template) as collection:
        agreements = compare_with_cpu(collection, device)
    assert [agreement.ok for agreement in agreements] == [True] * 6, agreements


@pytest.mark.parametrize("device", DEVICES)
def test_the_embedder_is_compared_too(trained, tmp_path, device, monkeypatch):
    models = [str(save_siglip(tmp_path / f"siglip-{seed}", seed)) for seed in (0, 1)]
    with Collection(trained) as collection:
        with collection.writer("test") as writer:
            writer.update_manifest(options=collection.manifest.options | {"embedder": models[0]})
        same = compare_with_cpu(collection, device)[-1]
        monkeypatch.setattr(
            gpu_check, "load_own_embedder", lambda manifest, _, *rest: load_own_embedder(manifest, models.pop(), *rest)
        )
        other = compare_with_cpu(collection, device)[-1]
    assert (same.what.startswith("Embedder"), same.ok, other.ok) == (True, True, False)


def test_the_comparison_notices_a_wrong_index(trained_template, monkeypatch):
    search, calls = LiveIndex.search, iter([1, -1] * 4)
    monkeypatch.setattr(
        LiveIndex, "search", lambda self, queries, *rest, **how: search(self, next(calls) * queries, *rest, **how)
    )
    with Collection(trained_template) as collection:
        searches = [each for each in compare_with_cpu(collection, "cpu") if "top 10" in each.what]
    assert [agreement.ok for agreement in searches] == [False] * 4


@needs_gpu
@pytest.mark.parametrize("flat_rows", [100, 10**6])
def test_an_index_built_on_the_gpu_filters_removes_and_goes_past_2048(tmp_path, monkeypatch, flat_rows):
    monkeypatch.setattr(tuning, "FLAT_ROWS", flat_rows)
    queries = Identity.sample_queries[:20]
    with Collection.create(tmp_path / "c", SPACE) as collection, collection.writer("test") as writer:
        writer.put([entry(seed, count=50) for seed in range(400)])
        publish(writer, Identity(), "cuda")
        on_cpu, on_gpu = (
            LiveIndex(collection, Identity(), collection.manifest.publication.index, at) for at in ("cpu", "cuda")
        )
        writer.remove([("photos", f"{seed}.jpg") for seed in range(100)])
        for where in (Filter(), Filter(min_confidence=0.5)):
            found = zip(on_cpu.search(queries, 10, where), on_gpu.search(queries, 10, where), strict=True)
            assert np.mean([np.isin(cpu.ids, gpu.ids).mean() for cpu, gpu in found]) > 0.97
        assert set(on_gpu.search(queries[:1], 3000)[0].ids) == set(brute_force(collection, queries[0], 3000))


@needs_gpu
@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_a_probe_trained_on_the_gpu_works_on_the_cpu(toy, tiny_bert, recipe):
    train(toy, recipe=recipe, encoder=tiny_bert, device="cuda")
    with Engine(toy, "cpu") as engine:
        assert engine.search("a red [cat]").patches[0].label == "cat"
