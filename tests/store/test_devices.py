"""GPUs, drivers and CPU limits, through stand-ins that behave as their makers' code does."""

import ctypes
import gc
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import faiss
import numpy as np
import pytest

from store.errors import InvalidInputError, UnavailableError
from store.index import Filter, LiveIndex, faiss_device, publish, update_index
from store.index.faiss import hardware, tuning
from store.machine import devices
from tests.store.plain import Identity, brute_force, entry

QUERY = Identity.sample_queries[:1]


class Machine:
    """Two cards behind the driver's and FAISS's own calls. A clone is a copy on the CPU."""

    def __init__(self):
        self.init_result, self.capability, self.full = 0, (8, 0), False
        self.clones, self.freed_under_lock, self.searches = [], [], 0

    def cuInit(self, flags):
        return self.init_result

    def cuDeviceGetCount(self, count):
        count.contents.value = 2
        return 0

    def cuDeviceGetAttribute(self, value, attribute, card):
        value.contents.value = self.capability[{75: 0, 76: 1}[attribute]]
        return 0

    def get_num_gpus(self):
        assert self.init_result == 0, "FAISS would abort the process"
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
        "GpuMultipleClonerOptions": SimpleNamespace,
        "GpuParameterSpace": lambda: parameters,
        "Kmeans": lambda *sizes, gpu, **options: (gpu and machine.allocate()) or kmeans(*sizes, **options),
    }
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(faiss, name, stand_in, raising=False)
    monkeypatch.setattr(devices, "ctypes", SimpleNamespace(**vars(ctypes) | {"CDLL": lambda name: machine}))
    monkeypatch.setattr(hardware, "_gpu_resources", lambda: ["first", "second"])
    monkeypatch.setitem(tuning.FLAT_ROWS, "cuda", 100)
    devices._warn_once.cache_clear()
    return machine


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
    cuda = SimpleNamespace(
        is_available=lambda: True,
        get_device_capability=lambda: capability,
        get_arch_list=lambda: ["sm_100", "sm_75", "sm_90a", "compute_120"],
    )
    for library, choose in {
        "FAISS": faiss_device,
        "PyTorch": lambda name: devices.torch_device_name(name, cuda),
    }.items():
        assert choose("cpu") == "cpu"
        if library in usable:
            assert choose("auto") == choose("cuda") == "cuda"
            continue
        assert choose("auto") == choose("auto") == "cpu"
        assert caplog.text.count(f"{library} runs on the CPU") == 1
        with pytest.raises(InvalidInputError, match=f"capability {capability[0]}.{capability[1]}.*{library} needs 7"):
            choose("cuda")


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
    assert np.isin(index.search(QUERY, 500, where, rescore=False)[0].ids, confident.ids).all()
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
    LiveIndex(collection, Identity(), state, "cuda").search(QUERY, 5)
    assert machine.searches == 1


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
