"""The hardware that a process may use: the meaning of --device for FAISS and PyTorch, and the number of CPUs."""

import ctypes
import logging
import math
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from store.errors import InvalidInputError

DEVICES = ("auto", "cpu", "cuda")
_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76  # Of the driver's CUdevice_attribute.
_OLDEST_DRIVERS = {12: 525, 13: 580}  # For each major version of CUDA.

Capability = tuple[int, int]
log = logging.getLogger("wordpatch")


def choose_device(
    name: str, sees_gpu: Callable[[], bool], library: str, objection: Callable[[], str | None] = lambda: None
) -> str:
    """Return "cpu" or "cuda". `objection` says why the library cannot run on this machine's GPU, if there is one."""
    if name not in DEVICES:
        raise InvalidInputError(f"There is no device '{name}'. Choose from: {', '.join(DEVICES)}.")
    if name == "cpu":
        return "cpu"
    if reason := objection():
        if name == "cuda":
            raise InvalidInputError(
                f"--device cuda was asked for, but {reason}. The CPU can do the work with --device cpu."
            )
        _warn_once(f"{library} runs on the CPU, because {reason}.")
        return "cpu"
    if sees_gpu():
        return "cuda"
    if name == "cuda":
        raise InvalidInputError(
            f"--device cuda was asked for, but {library} sees no GPU. Check the driver with nvidia-smi, "
            "or use --device cpu."
        )
    return "cpu"


def torch_device_name(name: str, torch: Any) -> str:
    """The caller passes the module, because `store` does not import PyTorch."""

    def objection() -> str | None:
        if not (cards := gpu_capabilities()):
            return None
        if torch.version.cuda is None:
            return "this build of PyTorch is for CPUs only. To change it, run: make install BUILDS=gpu"
        if reason := driver_too_old(int(torch.version.cuda.partition(".")[0]), "PyTorch"):
            return f"{reason}, or install a PyTorch for an older CUDA, as docs/gpu.md shows"
        kernels = (re.search(r"_(\d+)", each) for each in torch.cuda.get_arch_list())
        built = [divmod(int(found[1]), 10) for found in kernels if found]
        return too_old(cards[0], min(built), "PyTorch") if built else None

    return choose_device(name, torch.cuda.is_available, "PyTorch", objection)


def driver_too_old(cuda: int, library: str) -> str | None:
    """A library for a later major version of CUDA than the driver's sees no GPU, though nvidia-smi looks healthy."""
    driver, version = _driver(), ctypes.c_int()
    if driver is None or driver.cuDriverGetVersion(ctypes.pointer(version)) or version.value // 1000 >= cuda:
        return None
    needed = f" to {_OLDEST_DRIVERS[cuda]} or later" if cuda in _OLDEST_DRIVERS else ""
    return (
        f"the NVIDIA driver runs CUDA {version.value // 1000}, and this build of {library} needs CUDA {cuda}. "
        f"Update the driver{needed}"
    )


def too_old(capability: Capability, needed: Capability, library: str) -> str | None:
    """A library counts every card, but fails with "no kernel image" on one that is older than its build."""
    if capability >= needed:
        return None
    return (
        f"the GPU has compute capability {capability[0]}.{capability[1]}, "
        f"and this build of {library} needs {needed[0]}.{needed[1]}"
    )


def has_nvidia_driver() -> bool:
    """Whether CUDA starts. It does not after a driver upgrade without a reboot, although the library loads."""
    return _driver() is not None


def gpu_capabilities() -> list[Capability]:
    """Of each visible card, as the driver reports it."""
    driver, count = _driver(), ctypes.c_int()
    if driver is None or driver.cuDeviceGetCount(ctypes.pointer(count)):
        return []
    capabilities = []
    for card in range(count.value):
        major, minor = ctypes.c_int(), ctypes.c_int()
        driver.cuDeviceGetAttribute(ctypes.pointer(major), _CAPABILITY_MAJOR, card)
        driver.cuDeviceGetAttribute(ctypes.pointer(minor), _CAPABILITY_MINOR, card)
        capabilities.append((major.value, minor.value))
    return capabilities


def _driver() -> ctypes.CDLL | None:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    return driver if driver.cuInit(0) == 0 else None


@cache
def _warn_once(message: str) -> None:
    log.warning(message)


def usable_cpus() -> int:
    """The least of the CPU affinity, a container's or service's CPU quota, and OMP_NUM_THREADS."""
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, *_quotas()]
    with suppress(ValueError):
        limits.append(int(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]))
    return min(limit for limit in limits if limit > 0)


def _quotas() -> Iterator[int]:
    """In whole CPUs, for this process's cgroup and each one above it. A cgroup without a quota yields none or 0."""
    folders = [_CGROUPS, _CGROUPS / "cpu"]  # The roots of cgroup v2 and v1.
    with suppress(OSError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                own = Path(path.lstrip("/"))
                folders += [_CGROUPS / ("cpu" if controllers else "") / each for each in (own, *own.parents)]
    for folder in folders:
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):
                quota, period = " ".join((folder / name).read_text() for name in names).split()
                yield math.ceil(int(quota) / int(period))
