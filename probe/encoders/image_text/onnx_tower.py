"""SigLIP's text tower in ONNX Runtime. Its table of token embeddings, most of its size, stays mapped on disk."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from probe.encoders.image_text.base import TowerShape
from probe.encoders.image_text.padding import PaddingModel, shipped_file
from probe.encoders.onnx.sessions import MIN_COSINE, Metadata, load_converted, start_session
from store.files import sha256, write_atomically
from store.records import Floats, Ids
from store.vectors import cosines

_TABLE = "text_model.embeddings.token_embedding.weight"


class _Graph:
    """One form of the tower: whole or, with a padding model, shortened. It is loaded when it is first run."""

    def __init__(self, folder: Path, shape: TowerShape, check_ids: Ids, padding_file: Path | None) -> None:
        self._folder, self._shape, self._check_ids = folder, shape, check_ids
        self._weights = safe_open(folder / "model.safetensors", "numpy")
        self._variant = ("text tower", padding_file and sha256(padding_file))
        self.padding = PaddingModel.load(padding_file) if padding_file else None
        self._session: Any = None
        self._loading = threading.Lock()

    def __call__(self, ids: Ids) -> tuple[Floats, Floats, Floats]:
        with self._loading:
            if self._session is None:
                self._session = load_converted(
                    self._folder, self._variant, self._convert, lambda at, _: start_session(at / "model.onnx")
                )
        return self._run(self._session, ids)

    def _run(self, session: Any, ids: Ids) -> tuple[Floats, Floats, Floats]:
        ids, table = ids[:, self.padding.kept] if self.padding else ids, self._weights.get_slice(_TABLE)
        distinct, places = np.unique(ids, return_inverse=True)
        rows = np.concatenate([table[token : token + 1] for token in distinct.tolist()], dtype=np.float32)
        pooled, early, late = session.run(None, {"tokens": rows[places.reshape(ids.shape)]})
        return pooled[:, 0], early, late

    def _convert(self, target: Path) -> Metadata:
        """The 8-bit form must agree with the float32 one on `CHECK_TEXTS`."""
        from probe.encoders.image_text.siglip_graph import siglip_graph
        from probe.encoders.onnx.quantising import candidate_forms

        def weight(name: str) -> Floats:
            return np.asarray(self._weights.get_tensor(f"text_model.{name}"), np.float32)

        original = siglip_graph(weight, self._shape, self.padding)
        expected = self._run(start_session(original.SerializeToString()), self._check_ids)[0]
        form, model = next(
            (form, model)
            for form, model in candidate_forms(original)
            if form == "float32"
            or cosines(self._run(start_session(model), self._check_ids)[0], expected).mean() >= MIN_COSINE
        )
        write_atomically(target / "model.onnx", model)
        return {"form": form}


class OnnxTower:
    """A short text goes through the shortened graph, where the model has one, whatever else is in its batch."""

    def __init__(self, folder: Path, shape: TowerShape, check_ids: Ids, pad: int, shortened: bool) -> None:
        padding_file, self._pad = shipped_file(folder) if shortened else None, pad
        self._whole = _Graph(folder, shape, check_ids, None)
        self._short = _Graph(folder, shape, check_ids, padding_file) if padding_file else None

    def __call__(self, ids: Ids) -> tuple[Sequence[Floats], Sequence[Floats], Sequence[Floats]]:
        longest = self._short.padding.longest_text if self._short and self._short.padding else 0
        short = (ids[:, longest:] == self._pad).all(axis=1)
        found: dict[int, tuple[Floats, ...]] = {}
        for graph, rows in ((self._short, np.flatnonzero(short)), (self._whole, np.flatnonzero(~short))):
            if graph and len(rows):
                found.update(zip(rows.tolist(), zip(*graph(ids[rows]), strict=True), strict=True))
        pooled, early, late = zip(*(found[row] for row in range(len(ids))), strict=True)
        return pooled, early, late


def supports(folder: Path, shape: TowerShape) -> bool:
    file = folder / "model.safetensors"
    if (shape.kind, shape.activation) != ("siglip", "gelu_pytorch_tanh") or not file.exists():
        return False
    return safe_open(file, "numpy").get_slice(_TABLE).get_dtype() in ("F32", "F16")
