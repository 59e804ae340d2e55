"""Starting ONNX Runtime, and keeping converted models in the cache."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import onnxruntime
from filelock import FileLock

from store.files import write_atomically
from store.machine.cache import cache_folder
from store.machine.devices import usable_cpus

FORMAT = 2
LEAST_COSINE = 0.995
"""Between a converted model's vectors and the original's."""
TRIALS = ("a dog", "a photo of a cat", "A man in a red shirt swings a bat at the ball.", "two birds near the boat")

Loaded = TypeVar("Loaded")
Facts = dict[str, Any]


def start_session(model: bytes | Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = usable_cpus()
    # Threads that spin on after a run would take the cores from the other encoder and from the server.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def cached(
    source: Path, variant: object, convert: Callable[[Path], Facts], load: Callable[[Path, Facts], Loaded]
) -> Loaded:
    """`convert` writes the model of the folder `source` into a folder of the cache, from which `load` reads it.

    An entry that is incomplete or damaged is made again. A conversion that raises leaves nothing to be trusted.
    """
    folder = cache_folder(f"encoders/{_key(source, variant)}")
    record = folder / "network.json"
    with FileLock(folder / "lock"):
        with suppress(Exception):  # The runtime and the tokenizer raise bare exceptions for damaged files.
            saved = json.loads(record.read_bytes())
            if saved["files"] == _stamps(folder, saved["files"]):
                return load(folder, saved)
        record.unlink(missing_ok=True)
        facts = convert(folder)
        files = _stamps(folder, [file.name for file in folder.glob("[!.]*.*")])
        write_atomically(record, json.dumps(facts | {"files": files}).encode())
        return load(folder, facts)


def _stamps(folder: Path, names: Any) -> dict[str, list[int]]:
    statuses = {name: (folder / name).stat() for name in sorted(names)}
    return {name: [status.st_size, status.st_mtime_ns] for name, status in statuses.items()}


def _key(source: Path, variant: object) -> str:
    """The processor is part of it, since 8-bit products are not equally exact on all."""
    files = _stamps(source, [file.name for file in source.iterdir() if file.is_file()])
    processor = np.show_config(mode="dicts")["SIMD Extensions"].get("found")
    libraries = [version(name) for name in ("torch", "transformers", "onnxruntime")]
    return hashlib.sha256(repr((FORMAT, variant, files, processor, libraries)).encode()).hexdigest()[:20]
