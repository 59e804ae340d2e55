"""Text models in ONNX Runtime: the fastest on a CPU, and once cached they start without PyTorch."""

import hashlib
import json
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from filelock import FileLock
from tokenizers import Tokenizer

from probe.encoders.transformer import Network, padded_batches
from probe.encoders.windows import Windows
from probe.text.mentions import Mention
from store.cache import cache_folder
from store.files import write_atomically
from store.records import Floats, Ids

FORMAT = 1
_LEAST_COSINE = 0.995
_TRIALS = ("a dog", "a photo of a cat", "A man in a red shirt swings a bat at the ball.", "two birds near the boat")
log = logging.getLogger("wordpatch")


class OnnxNetwork:
    def __init__(self, model: bytes | Path, tokenizer: Tokenizer, facts: dict[str, Any]) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", "0").split(",")[0] or 0)
        # Threads that spin on after a run would take the cores from the other encoder and from the server.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self.tokenizer = tokenizer
        self.width: int = facts["width"]
        self.longest: int = facts["longest"]
        self.grounded: bool = facts["grounded"]

    def __call__(self, ids: Ids, mask: Ids) -> tuple[Floats, Floats]:
        early, last = self._session.run(None, {"ids": ids, "mask": mask})
        return early, last


def load(name: str, layers: int | None) -> OnnxNetwork | None:
    """None for a model that has no ONNX form close enough to the original."""
    folder = cache_folder(f"encoders/{_cache_key(name, layers)}")
    with FileLock(folder / "lock"):
        if not (folder / "network.json").exists():
            _convert(name, layers, folder)
    facts = json.loads((folder / "network.json").read_bytes())
    if facts["form"] is None:
        return None
    return OnnxNetwork(folder / "model.onnx", Tokenizer.from_file(str(folder / "tokenizer.json")), facts)


def _cache_key(name: str, layers: int | None) -> str:
    """The processor is part of it, since 8-bit products are not equally exact on all."""
    files = sorted(Path(name).iterdir()) if Path(name).is_dir() else []
    stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    processor = np.show_config(mode="dicts")["SIMD Extensions"].get("found")
    return hashlib.sha256(repr((FORMAT, name, layers, stamps, processor)).encode()).hexdigest()[:20]


def _convert(name: str, layers: int | None, folder: Path) -> None:
    from probe.encoders.torch_network import TorchNetwork

    reference = TorchNetwork.load(name, layers=layers)
    facts = {"name": name, "width": reference.width, "longest": reference.longest, "grounded": reference.grounded}
    write_atomically(folder / "tokenizer.json", reference.tokenizer.to_str().encode())
    chosen = None
    try:
        for form, model in _forms(reference.module):
            if _agreement(OnnxNetwork(model, reference.tokenizer, facts), reference) >= _LEAST_COSINE:
                write_atomically(folder / "model.onnx", model)
                chosen = form
                break
    except OSError:
        raise
    except Exception as error:  # The exporter and the runtime raise many kinds, and PyTorch can run any model.
        log.warning("%s will run in PyTorch, since it cannot be exported to ONNX: %s", name, error)
    write_atomically(folder / "network.json", json.dumps({"format": FORMAT, "form": chosen, **facts}).encode())


def _forms(module: Any) -> Iterator[tuple[str, bytes]]:
    """Fastest first. Processors without VNNI overflow on full 8-bit weights."""
    from probe.encoders.onnx_export import export, quantised

    original = export(module)
    yield "int8", quantised(original, 127).SerializeToString()
    yield "int7", quantised(original, 63).SerializeToString()
    yield "float32", original.SerializeToString()


def _agreement(network: Network, reference: Network) -> float:
    """The mean cosine of their last layers."""
    windows = Windows(reference.tokenizer, reference.longest)
    cosines = []
    for _, ids, mask in padded_batches([windows.around(Mention.alone(text), clip=True).ids for text in _TRIALS]):
        ours, theirs = network(ids, mask)[1][mask == 1], reference(ids, mask)[1][mask == 1]
        cosines += list((ours * theirs).sum(axis=1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(theirs, axis=1))
    return float(np.mean(cosines))
