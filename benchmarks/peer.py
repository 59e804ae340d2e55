"""The peer: typing the word into OWL-ViT, in its strongest form."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file
from torch import Tensor
from torchvision.ops import batched_nms
from transformers import AutoTokenizer, OwlViTForObjectDetection

from indexer.detectors.owlvit import DEFAULT_WEIGHTS, OwlVit
from indexer.pictures import open_picture
from probe import Mention
from probe.evaluation.box_precision import DEPTH, Found
from store import Collection, StoredPhoto

CAPTION_WEIGHTS = (0.0, 0.5, 1.0)


@dataclass(frozen=True)
class Candidates:
    """Every box that the model proposes for each photo, with its token."""

    photos: Sequence[StoredPhoto]
    tokens: Tensor
    boxes: Tensor

    @classmethod
    def detect(
        cls, detector: OwlVit, collection: Collection, photos: Sequence[StoredPhoto], cache: Path
    ) -> "Candidates":
        cache.mkdir(parents=True, exist_ok=True)
        found = []
        for photo in photos:
            file = cache / f"{collection.manifest.id}-{photo.id}.safetensors"
            if not file.exists():
                tokens, boxes = detector.candidates([detector.prepare(open_picture(collection.photo_file(photo)))])
                save_file({"tokens": tokens[0].half().cpu(), "boxes": boxes[0].cpu()}, file)
            found.append(load_file(file))
        return cls(photos, torch.stack([one["tokens"] for one in found]), torch.stack([one["boxes"] for one in found]))


class Peer:
    def __init__(self) -> None:
        self._model: Any = OwlViTForObjectDetection.from_pretrained(DEFAULT_WEIGHTS).eval().requires_grad_(False)
        self._tokenizer = AutoTokenizer.from_pretrained(DEFAULT_WEIGHTS)
        self._embedded: dict[str, Tensor] = {}

    def queries(self, mentions: Sequence[Mention], caption_weight: float) -> Tensor:
        words = self._embed([f"a photo of a {mention.word}" for mention in mentions])
        captions = self._embed([mention.caption for mention in mentions]) if caption_weight else 0 * words
        return F.normalize(words + caption_weight * captions, dim=1)

    def _embed(self, texts: list[str]) -> Tensor:
        new = sorted(set(texts) - set(self._embedded), key=len)
        for start in range(0, len(new), 128):
            batch, tower = new[start : start + 128], self._model.owlvit
            inputs = self._tokenizer(batch, padding=True, truncation=True, max_length=16, return_tensors="pt")
            embedded = F.normalize(tower.text_projection(tower.text_model(**inputs).pooler_output), dim=1)
            self._embedded.update(zip(batch, embedded, strict=True))
        return torch.stack([self._embedded[text] for text in texts])

    def logits(self, queries: Tensor, tokens: Tensor) -> Tensor:
        """The model's own class head, with each box's shift and scale: a row for each query."""
        scores: Tensor = self._model.class_head(tokens.float()[None], queries[None], None)[0][0].T
        return scores

    def cosines(self, queries: Tensor, tokens: Tensor) -> Tensor:
        return queries @ F.normalize(self._model.class_head.dense0(tokens.float()), dim=1).T

    def search(self, queries: Tensor, candidates: Candidates, among: set[int]) -> list[Found]:
        """Score all the boxes of those photos, then apply NMS at 0.5 within each photo."""
        rows = [row for row, photo in enumerate(candidates.photos) if photo.id in among]
        distinct, inverse = queries.unique(dim=0, return_inverse=True)
        depth = min(64, candidates.tokens.shape[1])
        per_photo = [self.logits(distinct, candidates.tokens[row]).topk(depth, dim=1) for row in rows]
        scores = torch.cat([top.values for top in per_photo], dim=1)
        columns = torch.cat([top.indices for top in per_photo], dim=1)
        owners = torch.tensor(rows).repeat_interleave(depth)
        found: list[Found] = []
        for query_scores, query_columns in zip(scores, columns, strict=True):
            best, places = query_scores.topk(min(300, len(query_scores)))
            photos = owners[places]
            boxes = candidates.boxes[photos, query_columns[places]]
            kept = batched_nms(boxes, best, photos, 0.5)[:DEPTH].tolist()
            found.append([(candidates.photos[photos[n]].id, tuple(boxes[n].tolist())) for n in kept])
        return [found[row] for row in np.asarray(inverse)]
