"""The plain pipeline: the two-model script as a server, as a user would write it.

OWL-ViT's and SigLIP 2's text towers run in float32 through transformers. One flat FAISS index holds the regions'
class embeddings and another the photos' vectors, and one request at a time is answered behind FastAPI.

    python -m benchmarks.speed.plain COLLECTION PORT [DEVICE]
"""

import sys
import threading
from pathlib import Path
from typing import Any

import faiss
import numpy as np
import torch
import torch.nn.functional as F
import uvicorn
from fastapi import FastAPI
from threadpoolctl import threadpool_limits
from transformers import AutoModel, AutoTokenizer

from indexer.detectors.owlvit import DEFAULT_WEIGHTS
from probe.recipes.class_head import ClassHead, load_owlvit
from store import Collection
from store.machine.hub import model_folder
from store.records import IMAGE_TEXT

_CAPTION_WEIGHT = 10
_CANDIDATES = 1000


class PlainSearch:
    def __init__(self, directory: Path, device: str = "cpu") -> None:
        threadpool_limits(1, "blas")  # As in our server: idle BLAS threads would spin on PyTorch's cores.
        detector, self._device = load_owlvit(DEFAULT_WEIGHTS), device
        head, self._records = ClassHead.of(detector), []
        with Collection(directory) as collection:
            embeddings = collection.manifest.embeddings[IMAGE_TEXT]
            self._regions = faiss.IndexFlatIP(detector.config.projection_dim + 1)
            self._photos = faiss.IndexFlatIP(embeddings.width)
            rows = np.empty((collection.counts().regions, self._regions.d), np.float32)
            for number, (photo, regions) in enumerate(collection.scan()):
                start = len(self._records)
                rows[start : start + len(regions)] = np.column_stack(head(regions.features.astype(np.float32)))
                self._photos.add(regions.embeddings[IMAGE_TEXT].photo[None].astype(np.float32))
                self._records += [(number, photo.path, box) for box in regions.boxes.tolist()]
        self._regions.add(rows)
        if device == "cuda":
            self._regions = faiss.index_cpu_to_all_gpus(self._regions)
        siglip = model_folder(embeddings.model)
        self._owlvit = AutoTokenizer.from_pretrained(model_folder(DEFAULT_WEIGHTS)), detector.owlvit.to(device)
        self._siglip = AutoTokenizer.from_pretrained(siglip), AutoModel.from_pretrained(siglip).text_model.to(device)

    @torch.inference_mode()
    def search(self, caption: str, word: str, k: int = 10) -> list[dict[str, Any]]:
        tokenizer, model = self._owlvit
        tokens = tokenizer(f"a photo of a {word}", return_tensors="pt").to(self._device)
        prompt = F.normalize(model.text_projection(model.text_model(**tokens).pooler_output))
        logits, rows = self._regions.search(F.pad(prompt, (0, 1), value=1).cpu().numpy(), _CANDIDATES)
        tokenizer, model = self._siglip
        ids = tokenizer(caption.lower(), padding="max_length", truncation=True, max_length=64, return_tensors="pt")
        vector = F.normalize(model(input_ids=ids.input_ids.to(self._device)).pooler_output).cpu().numpy()
        records = [self._records[row] for row in rows[0].tolist()]
        cosines = self._photos.reconstruct_batch([number for number, _, _ in records]) @ vector[0]
        scores = logits[0] + _CAPTION_WEIGHT * cosines
        return [
            {"image": records[n][1], "box": records[n][2], "score": float(scores[n])} for n in np.argsort(-scores)[:k]
        ]


def serve(directory: Path, port: int, device: str) -> None:
    app, plain, one_at_a_time = FastAPI(), PlainSearch(directory, device), threading.Lock()

    @app.post("/v1/search")
    def search(query: dict[str, Any]) -> dict[str, Any]:
        with one_at_a_time:
            return {"patches": plain.search(query["caption"], query["word"])}

    @app.get("/readyz")
    def ready() -> bool:
        return True

    uvicorn.run(app, host="127.0.0.1", port=port, log_level="warning")


if __name__ == "__main__":
    serve(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3] if sys.argv[3:] else "cpu")
