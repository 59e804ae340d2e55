"""Starting ONNX Runtime, and keeping converted models in the cache."""

import hashlib
import json
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import onnxruntime

from store.machine import cache
from store.machine.devices import usable_cpus

FORMAT = 3
MIN_COSINE = 0.995
"""The mean cosine with the original's vectors that a converted model must reach on `CHECK_TEXTS`."""
CHECK_TEXTS = ("a dog", "a photo of a cat", "A man in a red shirt swings a bat at the ball.", "two birds near the boat")
_METADATA_FILE = "network.json"

Loaded = TypeVar("Loaded")
Metadata = dict[str, Any]


def start_session(model: bytes | Path, threads: int | None = None) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = threads or usable_cpus()
    # Threads that spin on after a run would take the cores from the other encoder and from the server.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def load_converted(
    source: Path, variant: object, convert: Callable[[Path], Metadata], load: Callable[[Path, Metadata], Loaded]
) -> Loaded:
    """`convert` writes the model of the folder `source` into a folder of the cache, from which `load` reads it."""

    def fill(folder: Path) -> None:
        (folder / _METADATA_FILE).write_text(json.dumps(convert(folder)))

    def read(folder: Path) -> Loaded:
        return load(folder, json.loads((folder / _METADATA_FILE).read_bytes()))

    return cache.cached(f"encoders/{_key(source, variant)}", fill, read)


def _key(source: Path, variant: object) -> str:
    """The processor is part of the key, since 8-bit products are not equally exact on all."""
    statuses = {file.name: file.stat() for file in sorted(source.iterdir()) if file.is_file()}
    files = {name: [status.st_size, status.st_mtime_ns] for name, status in statuses.items()}
    processor = np.show_config(mode="dicts")["SIMD Extensions"].get("found")
    libraries = [version(name) for name in ("torch", "transformers", "onnxruntime")]
    return hashlib.sha256(repr((FORMAT, variant, files, processor, libraries)).encode()).hexdigest()[:20]
