"""The plain pipeline: what a user would write instead.

Transformers in float32, a flat FAISS index over the full features, one request at a time behind FastAPI, and
a stock detector loop. It has the default probe's two text models, each loaded in the usual way.

    python -m benchmarks.plain COLLECTION PORT [DEVICE]
"""

import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import faiss
import numpy as np
import torch
import uvicorn
from fastapi import FastAPI
from PIL import Image
from threadpoolctl import threadpool_limits
from torchvision.ops import box_convert, nms
from transformers import AutoModel, AutoTokenizer, OwlViTForObjectDetection, OwlViTImageProcessor, OwlViTTextModel

from indexer.detectors.owlvit import DEFAULT_WEIGHTS
from indexer.vocabulary import DEFAULT_VOCABULARY, read_vocabulary
from probe import Mention, load_published
from probe.encoders import Encoded
from probe.encoders.text_features import TextFeatures
from probe.text.modifiers import described
from store import Collection


class PlainSearch:
    def __init__(self, directory: Path, device: str = "cpu") -> None:
        self._device = device
        threadpool_limits(1, "blas")  # As in our server: idle BLAS threads would spin on PyTorch's cores.
        with Collection(directory) as collection:
            self._probe = load_published(collection)
            self._index, self._records = faiss.IndexFlatIP(collection.space.width), []
            features = np.empty((collection.counts().regions, collection.space.width), np.float32)
            for photo, regions in collection.scan():
                features[len(self._records) : len(self._records) + len(regions)] = regions.features
                self._records += [(photo.path, box) for box in regions.boxes.tolist()]
        self._index.add(features)
        if device == "cuda":
            self._index = faiss.index_cpu_to_all_gpus(self._index)
        card, tensors = self._probe.card, self._probe.tensors
        self._to_features = (tensors["appearance"] @ tensors["likeness"]).T
        self._bert = (AutoTokenizer.from_pretrained(card.encoder), AutoModel.from_pretrained(card.encoder).to(device))
        self._tower = (
            AutoTokenizer.from_pretrained(card.text_tower),
            OwlViTTextModel.from_pretrained(card.text_tower).to(device),
        )

    @torch.inference_mode()
    def search(self, caption: str, word: str, k: int = 10) -> list[dict[str, Any]]:
        inputs = self._bert[0](caption, return_tensors="pt", return_offsets_mapping=True)
        offsets, start = inputs.pop("offset_mapping")[0], caption.index(word)
        states = self._bert[1](**inputs.to(self._device), output_hidden_states=True).hidden_states
        early, last = (states[layer][0].cpu().numpy() for layer in (2, self._probe.card.encoder_layers or -1))
        own = ((offsets[:, 0] < start + len(word)) & (offsets[:, 1] > start)).numpy()
        phrase = described(Mention(caption, (start, start + len(word))))
        texts = [f"a photo of a {word}", caption, *([f"a photo of a {phrase}"] if phrase else [])]
        inputs = self._tower[0](texts, padding=True, truncation=True, max_length=16, return_tensors="pt")
        tower = self._tower[1](**inputs.to(self._device)).pooler_output.cpu().numpy()[[0, 1, 2 if phrase else 0]]
        reading = TextFeatures([Encoded((), last[own], early[own].mean(axis=0), last[1:-1].mean(axis=0))], tower[None])
        query = self._probe.queries(reading) @ self._to_features
        scores, rows = self._index.search(query, k)
        hits = zip(rows[0].tolist(), scores[0].tolist(), strict=True)
        return [{"image": self._records[row][0], "box": self._records[row][1], "score": score} for row, score in hits]


class PlainDetector:
    def __init__(self, device: str = "cpu") -> None:
        self._model: Any = OwlViTForObjectDetection.from_pretrained(DEFAULT_WEIGHTS).to(device).eval()
        self._processor = OwlViTImageProcessor(size={"height": 768, "width": 768}, do_center_crop=False)
        prompts = [f"a photo of a {name}" for name in read_vocabulary(DEFAULT_VOCABULARY)]
        inputs = AutoTokenizer.from_pretrained(DEFAULT_WEIGHTS)(prompts, padding=True, return_tensors="pt").to(device)
        with torch.inference_mode():
            self._prompts = self._model.owlvit.text_projection(self._model.owlvit.text_model(**inputs).pooler_output)

    @torch.inference_mode()
    def index(self, files: Sequence[Path]) -> list[np.ndarray]:
        features = []
        for file in files:
            pixels = self._processor(Image.open(file).convert("RGB"), return_tensors="pt").pixel_values
            grid = self._model.image_embedder(pixels.to(self._model.device))[0]
            tokens = grid.flatten(1, 2)
            scores = self._model.class_predictor(tokens, self._prompts[None])[0][0].max(dim=1).values
            boxes = box_convert(self._model.box_predictor(tokens, grid)[0], "cxcywh", "xyxy")
            features.append(tokens[0, nms(boxes, scores, 0.7)[:36]].cpu().numpy())
        return features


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
