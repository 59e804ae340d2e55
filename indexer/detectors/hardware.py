"""Where a detector runs, and in what precision."""

import os
import re

import torch

from store.machine.devices import torch_device_name, usable_cpus


def torch_device(name: str) -> torch.device:
    """Also keeps PyTorch's threads within a container's CPU quota, which PyTorch itself does not see."""
    if torch.get_num_threads() > (cpus := usable_cpus()):
        torch.set_num_threads(cpus)
    return torch.device(torch_device_name(name, torch))


def compute_type(device: torch.device, precision: str) -> torch.dtype:
    """Half precision pays only on hardware that has it; emulated, it is slower than float32."""
    if precision == "float32":
        return torch.float32
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if _cpu_has_bfloat16() else torch.float32


def cpu_has_amx() -> bool:
    return bool(getattr(torch.cpu, "_is_amx_tile_supported", lambda: False)())  # Private, so it may go.


def _cpu_has_bfloat16() -> bool:
    """ATEN_CPU_CAPABILITY and ONEDNN_MAX_CPU_ISA can forbid instructions that the processor has."""
    allowed = re.search("BF16|FP16|AMX|AVX10|ALL|DEFAULT", os.environ.get("ONEDNN_MAX_CPU_ISA") or "ALL", re.IGNORECASE)
    present = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()  # Private, so it may go.
    return bool(present and allowed and torch.backends.cpu.get_cpu_capability() == "AVX512")
