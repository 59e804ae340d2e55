"""SigLIP's text tower in ONNX Runtime. Its table of token embeddings, most of its size, stays mapped on disk."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from probe.encoders.image_text.base import TowerShape
from probe.encoders.image_text.carriers import Carriers, computed_positions, shipped_file
from probe.encoders.image_text.packing import TextPlan, pack
from probe.encoders.image_text.tokens import Window
from probe.encoders.onnx.sessions import MIN_COSINE, Metadata, load_converted, start_session
from store.files import sha256, write_atomically
from store.records import Floats
from store.vectors import cosines

TABLE = "text_model.embeddings.token_embedding.weight"


class OnnxTower:
    """Where the model's carriers are known, a short text computes only those. The graph is loaded by its first run."""

    def __init__(self, folder: Path, shape: TowerShape, pad: int, checks: Sequence[Window]) -> None:
        self._folder, self._shape, self._pad, self._checks = folder, shape, pad, checks
        self._weights, self._file = safe_open(folder / "model.safetensors", "numpy"), shipped_file(folder)
        self._computed = computed_positions(self._file) if self._file else np.ones((1, shape.length), bool)
        self._positions = self._weight("embeddings.position_embedding.weight")
        self._session: Any = None
        self._loading = threading.Lock()

    def __call__(self, windows: Sequence[Window]) -> tuple[Floats, list[Floats], list[Floats]]:
        with self._loading:
            if self._session is None:
                variant = ("packed text tower", self._file and sha256(self._file))
                self._session = load_converted(
                    self._folder, variant, self._convert, lambda at, _: start_session(at / "model.onnx")
                )
        return self._run(self._session, windows)

    def _plan(self, window: Window) -> TextPlan:
        length = len(window.ids) if len(window.ids) < len(self._computed) else 0
        carriers = np.flatnonzero(self._computed[length])
        computed = np.union1d(carriers, np.array(window.wanted, np.int64))
        return TextPlan(length, np.arange(length or self._shape.length), carriers, computed)

    def _run(self, session: Any, windows: Sequence[Window]) -> tuple[Floats, list[Floats], list[Floats]]:
        plans, table = list(map(self._plan, windows)), self._weights.get_slice(TABLE)
        distinct, places = np.unique(self._shape.padded(windows, self._pad), return_inverse=True)
        rows = np.concatenate([table[token : token + 1] for token in distinct.tolist()], dtype=np.float32)
        packing, inputs = pack(plans, self._shape.heads), {}
        for name, chosen in (("computed", [p.computed for p in plans]), ("text", [p.first_sources for p in plans])):
            inputs[name] = np.concatenate([rows[places[n, at]] + self._positions[at] for n, at in enumerate(chosen)])
        pooled, early, late = session.run(None, inputs | packing._asdict())
        wanted = [
            last + 1 - len(plan.computed) + plan.computed.searchsorted(window.wanted)
            for window, plan, last in zip(windows, plans, packing.last, strict=True)
        ]
        return pooled, [early[at] for at in wanted], [late[at] for at in wanted]

    def _weight(self, name: str) -> Floats:
        return np.asarray(self._weights.get_tensor(f"text_model.{name}"), np.float32)

    def _convert(self, target: Path) -> Metadata:
        """The 8-bit form must agree with the float32 one on `CHECK_TEXTS`."""
        from probe.encoders.image_text.siglip_graph import siglip_graph
        from probe.encoders.onnx.quantising import candidate_forms

        original = siglip_graph(self._weight, self._shape, Carriers.load(self._file) if self._file else None)
        expected = self._run(start_session(original.SerializeToString()), self._checks)[0]
        form, model = next(
            (form, model)
            for form, model in candidate_forms(original)
            if form == "float32"
            or cosines(self._run(start_session(model), self._checks)[0], expected).mean() >= MIN_COSINE
        )
        write_atomically(target / "model.onnx", model)
        return {"form": form}


def supports(folder: Path, shape: TowerShape) -> bool:
    file = folder / "model.safetensors"
    if (shape.kind, shape.activation) != ("siglip", "gelu_pytorch_tanh") or not file.exists():
        return False
    return safe_open(file, "numpy").get_slice(TABLE).get_dtype() in ("F32", "F16")
