"""Printing results as Markdown, with the hardware that gave them."""

import os
import platform
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [headers, ["---"] * len(headers), *rows]
    print("\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines), end="\n\n", flush=True)


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def spread(values: Sequence[float], digits: int = 1) -> str:
    """The median, with the lowest and the highest."""
    return f"{np.median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def hardware(device: str = "cpu") -> str:
    import torch

    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    name = next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.processor())
    bfloat16 = "with" if torch.cpu._is_avx512_bf16_supported() else "without"
    gpu = torch.cuda.get_device_name() if device == "cuda" else "no GPU"
    return f"{os.cpu_count()} cores of {name} {bfloat16} bfloat16, {gpu}, torch {torch.__version__}"
