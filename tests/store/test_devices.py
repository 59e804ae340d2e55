"""GPUs, drivers and CPU limits, through stand-ins that behave as their makers' code does."""

import ctypes
import gc
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import faiss
import numpy as np
import pytest

from store.errors import InvalidInputError, UnavailableError
from store.index import Filter, LiveIndex, faiss_device, publish, update_index
from store.index.faiss import backend, candidates, hardware, segment, tuning
from store.index.stored import backend_state
from store.machine import devices
from tests.store.plain import Identity, brute_force, entry

QUERY = Identity.sample_queries[:1]


class Machine:
    """Two cards behind the driver's and FAISS's own calls. A clone is a copy on the CPU."""

    def __init__(self):
        self.init_result, self.capability, self.full = 0, (8, 0), False
        self.version = 13000
        self.clones, self.freed_under_lock, self.searches = [], [], 0

    def cuInit(self, flags):
        return self.init_result

    def cuDriverGetVersion(self, version):
        version.contents.value = self.version
        return 0

    def cuDeviceGetCount(self, count):
        count.contents.value = 2
        return 0

    def cuDeviceGetAttribute(self, value, attribute, card):
        value.contents.value = self.capability[{75: 0, 76: 1}[attribute]]
        return 0

    def get_num_gpus(self):
        assert self.init_result == 0, "FAISS would abort the process"
        assert self.version >= 12000
        return 2

    def allocate(self):
        if self.full:
            raise RuntimeError("StandardGpuResources: alloc fail\n(cudaMalloc error out of memory [2])")

    def clone(self, index, cards):
        self.allocate()
        self.clones.append((index.ntotal, cards))
        return Clone(self, index)


class Clone:
    def __init__(self, machine, index):
        self.machine, self.index = machine, index

    def search(self, queries, k):
        assert k <= 2048
        self.machine.allocate()
        self.machine.searches += 1
        return self.index.search(queries, k)

    def __del__(self):
        self.machine.freed_under_lock.append(hardware.GPU_LOCK._is_owned())


@pytest.fixture
def machine(monkeypatch):
    machine, kmeans = Machine(), faiss.Kmeans
    parameters = SimpleNamespace(set_index_parameter=lambda clone, name, value: setattr(clone.index, name, value))
    stand_ins = {
        "get_num_gpus": machine.get_num_gpus,
        "index_cpu_to_gpu": lambda resource, card, index: machine.clone(index, 1),
        "index_cpu_to_gpu_multiple_py": lambda resources, index, options: machine.clone(index, len(resources)),
        "StandardGpuResources": object,
        "GpuMultipleClonerOptions": SimpleNamespace,
        "GpuParameterSpace": lambda: parameters,
        "Kmeans": lambda *sizes, gpu, **options: (gpu and machine.allocate()) or kmeans(*sizes, **options),
    }
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(faiss, name, stand_in, raising=False)
    monkeypatch.setattr(devices, "ctypes", SimpleNamespace(**vars(ctypes) | {"CDLL": lambda name: machine}))
    monkeypatch.setattr(hardware, "_gpu_resources", lambda: ["first", "second"])
    monkeypatch.setattr(tuning, "FLAT_ROWS", 100)
    devices._warn_once.cache_clear()
    return machine


def torch_for(cuda, sees_gpu=True):
    kernels = ["sm_100", "sm_75", "sm_90a", "compute_120"] if sees_gpu else []
    return SimpleNamespace(
        version=SimpleNamespace(cuda=cuda),
        cuda=SimpleNamespace(is_available=lambda: sees_gpu, get_arch_list=lambda: kernels),
    )


def add_and_open(collection, seeds, device):
    with collection.writer("test") as writer:
        writer.put([entry(seed, count=50) for seed in seeds])
        update_index(writer, Identity(), device)
    return LiveIndex(collection, Identity(), collection.manifest.publication.index, device)


def test_faiss_is_not_asked_while_the_driver_is_broken(machine):
    assert faiss_device("auto") == "cuda"
    machine.init_result = 803  # After a driver upgrade without a reboot.
    assert faiss_device("auto") == "cpu"
    with pytest.raises(InvalidInputError, match="FAISS sees no GPU"):
        faiss_device("cuda")


@pytest.mark.parametrize(
    ("capability", "usable"),
    [((6, 1), []), ((7, 0), ["FAISS"]), ((7, 5), ["FAISS", "PyTorch"]), ((12, 1), ["FAISS", "PyTorch"])],
)
def test_a_card_older_than_the_build_is_passed_over_with_a_note(machine, caplog, capability, usable):
    machine.capability = capability
    for library, choose in {
        "FAISS": faiss_device,
        "PyTorch": lambda name: devices.torch_device_name(name, torch_for("13.0")),
    }.items():
        assert choose("cpu") == "cpu"
        if library in usable:
            assert choose("auto") == choose("cuda") == "cuda"
            continue
        assert choose("auto") == choose("auto") == "cpu"
        assert caplog.text.count(f"{library} runs on the CPU") == 1
        with pytest.raises(InvalidInputError, match=f"capability {capability[0]}.{capability[1]}.*{library} needs 7"):
            choose("cuda")


@pytest.mark.parametrize(
    ("cuda", "cure"), [("13.2", "runs CUDA 12.*needs CUDA 13.*580 or later"), (None, "CPUs only.*BUILDS=gpu")]
)
def test_a_torch_that_cannot_use_a_healthy_driver_names_the_cure(machine, caplog, cuda, cure):
    machine.version, torch = 12040, torch_for(cuda, sees_gpu=False)
    assert devices.torch_device_name("auto", torch) == "cpu"
    assert re.search(cure, caplog.text)
    with pytest.raises(InvalidInputError, match=cure):
        devices.torch_device_name("cuda", torch)
    assert devices.torch_device_name("auto", torch_for("12.8")) == faiss_device("auto") == "cuda"
    caplog.clear()
    devices._warn_once.cache_clear()
    machine.init_result = 100  # No card.
    assert (devices.torch_device_name("auto", torch), caplog.text) == ("cpu", "")


def test_faiss_is_not_asked_with_a_driver_for_cuda_11(machine):
    machine.version = 11080
    assert faiss_device("auto") == "cpu"
    with pytest.raises(InvalidInputError, match="525 or later"):
        faiss_device("cuda")


def kinds_of_shards(collection):
    shards = backend._shards(backend_state(collection.manifest.publication.index))
    return ["inverted" if info.nprobe else "flat" for _, info in shards]


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_large_flat_shard_of_an_earlier_release_proposes_and_is_rebuilt(machine, collection, monkeypatch, device):
    with monkeypatch.context() as earlier:
        earlier.setattr(tuning, "FLAT_ROWS", 250_000)
        assert not add_and_open(collection, range(10), "cuda").approximate
    index = LiveIndex(collection, Identity(), collection.manifest.publication.index, device)
    assert (kinds_of_shards(collection), index.approximate) == (["flat"], True)
    assert index.search(QUERY, 5, rescore=False)[0].ids.tolist() == brute_force(collection, QUERY[0], 5)
    assert machine.searches == (device == "cuda")
    add_and_open(collection, [10], device)
    assert kinds_of_shards(collection) == ["inverted"]


@pytest.mark.parametrize("flat_rows", [100, 10**6])
def test_removed_photos_do_not_take_searches_off_the_gpu(machine, collection, monkeypatch, flat_rows):
    monkeypatch.setattr(tuning, "FLAT_ROWS", flat_rows)
    index, queries = add_and_open(collection, range(100), "cuda"), Identity.sample_queries[:4]
    best = {collection.photo(int(hits.photos[0])).path for hits in index.search(queries, 1, exact=True)}
    with collection.writer("test") as writer:
        writer.remove([("photos", path) for path in best])
    monkeypatch.setattr(segment.LocalSegment, "_scan", None)
    monkeypatch.setattr(candidates.CandidateIndex, "_search_on_cpu", lambda *_, **__: pytest.fail("left the GPU"))
    for query, hits in zip(queries, index.search(queries, 100, effort=np.inf, rescore=False), strict=True):
        assert len(hits) == 100
        assert None not in collection.patches(hits.ids)
        assert np.isin(brute_force(collection, query, 50), hits.ids).all()
    assert machine.searches == 1


def test_a_query_whose_gpu_hits_are_all_masked_is_searched_on_the_cpu():
    vectors = np.random.default_rng(0).normal(size=(6000, 8)).astype(np.float32)
    index = faiss.index_factory(8, "IVF1,Flat", faiss.METRIC_INNER_PRODUCT)
    index.train(vectors)
    index.add(vectors)
    queries, only = np.stack([vectors[0], -vectors[0]]), vectors @ vectors[0] < 0
    on_gpu = candidates.CandidateIndex(index, 1, lambda queries, count, nprobe: index.search(queries, count))
    expected = np.argsort(np.where(only, -queries @ vectors.T, np.inf))[:, :10]
    assert on_gpu.search(queries, 10, only=only)[1].tolist() == expected.tolist()


def test_a_shard_is_cloned_once_and_freed_under_the_lock(machine, collection):
    old = add_and_open(collection, range(10), "cuda")
    new = add_and_open(collection, [10], "cuda")
    assert machine.clones == [(500, 2), (50, 1)]  # The inverted file on both cards, the flat shard on one.
    del old
    assert new.search(QUERY, 5)[0].ids.tolist() == brute_force(collection, QUERY[0], 5)
    assert (machine.searches, machine.freed_under_lock) == (2, [])
    del new
    gc.collect()
    assert machine.freed_under_lock == [True, True]


def test_what_a_gpu_cannot_do_is_done_on_the_cpu(machine, collection):
    index = add_and_open(collection, range(100), "cuda")
    where, near = Filter(min_confidence=0.15), {"near": QUERY}
    (confident,) = index.search(QUERY, 10**6, where)
    assert 4096 < len(confident) < 5000
    assert np.isin(index.search(QUERY, 2000, where, rescore=False)[0].ids, confident.ids).all()
    assert [len(index.search(QUERY, k, **how)[0]) for k, how in ((3000, {"rescore": False}), (5, near))] == [3000, 5]
    assert machine.searches == 0


def test_a_full_gpu_is_no_damage_and_is_tried_again(machine, collection, caplog):
    machine.full = True
    assert len(add_and_open(collection, range(10), "auto").search(QUERY, 5)[0]) == 5
    assert "the CPU is used" in caplog.text
    state = collection.manifest.publication.index
    with pytest.raises(UnavailableError, match=r"--device cpu.*out of memory"):
        LiveIndex(collection, Identity(), state, "cuda")
    with collection.writer("test") as writer, pytest.raises(UnavailableError, match="GPU cannot take"):
        publish(writer, Identity(), "cuda")
    machine.full = False
    index = LiveIndex(collection, Identity(), state, "auto")
    expected = index.search(QUERY, 5)[0].ids.tolist()
    machine.full = True  # A search needs scratch memory too.
    assert (index.search(QUERY, 5)[0].ids.tolist(), machine.searches) == (expected, 1)


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(("platform", "threads"), [("darwin", 1), ("linux", 3)])
def test_each_thread_that_searches_gets_the_thread_limit(collection, monkeypatch, platform, threads, exact):
    index = add_and_open(collection, [0], "cpu")

    def search():
        faiss.omp_set_num_threads(8)  # What a new thread starts with on a machine of eight cores.
        index.search(QUERY, 1, exact=exact)
        return faiss.omp_get_max_threads()

    monkeypatch.setattr(hardware, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(hardware, "usable_cpus", lambda: 3)
    monkeypatch.setattr(hardware, "_most_threads", hardware._most_threads.__wrapped__)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(search).result() == threads


@pytest.mark.skipif(sys.platform != "linux", reason="affinity and cgroups are Linux's")
@pytest.mark.parametrize(
    ("own", "files", "variable", "cpus"),
    [
        ("0::/", {"cpu.max": "max 100000"}, "", 16),
        ("0::/", {"cpu.max": "250000 100000"}, "", 3),
        ("0::/", {"cpu.max": "10000 100000"}, "8", 1),
        ("0::/a/b", {"a/cpu.max": "400000 100000", "a/b/cpu.max": "max 100000"}, "", 4),
        ("3:cpu,cpuacct:/a", {"cpu/a/cpu.cfs_quota_us": "200000", "cpu/a/cpu.cfs_period_us": "100000"}, "", 2),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, "many", 16),
        ("", {}, "6,2", 6),
        ("", {}, "0", 16),
        ("", {}, "64", 16),
    ],
)
def test_usable_cpus(tmp_path, monkeypatch, own, files, variable, cpus):
    for name, content in (files | {"own": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content and f"{content}\n")
    monkeypatch.setattr(devices, "_CGROUPS", tmp_path)
    monkeypatch.setattr(devices, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(16)))
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    assert devices.usable_cpus() == cpus
