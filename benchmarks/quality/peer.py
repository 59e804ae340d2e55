"""The two-model script: OWL-ViT's logit for the word, plus w times SigLIP 2's cosine of caption and photo."""

from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from torchvision.ops import batched_nms
from transformers import AutoModel, AutoTokenizer

from benchmarks.quality.bench import Search
from indexer.detectors.owlvit import DEFAULT_WEIGHTS
from probe.evaluation.box_precision import Found
from probe.recipes.class_head import load_owlvit
from probe.text.mentions import Mention
from store import Collection
from store.machine.hub import model_folder
from store.records import IMAGE_TEXT


class TwoModelScript:
    """In float32 through transformers, over the collection's own regions and photo vectors."""

    @torch.inference_mode()
    def __init__(self, collection: Collection) -> None:
        siglip = model_folder(collection.manifest.embeddings[IMAGE_TEXT].model)
        self._siglip = AutoTokenizer.from_pretrained(siglip), AutoModel.from_pretrained(siglip).text_model
        self._owlvit = AutoTokenizer.from_pretrained(model_folder(DEFAULT_WEIGHTS)), load_owlvit(DEFAULT_WEIGHTS)
        stored, head = list(collection.scan()), self._owlvit[1].class_head
        features = torch.tensor(np.concatenate([regions.features for _, regions in stored]), dtype=torch.float32)
        self._classes = F.normalize(head.dense0(features), dim=1)
        self._shift, self._scale = head.logit_shift(features)[:, 0], F.elu(head.logit_scale(features)[:, 0]) + 1
        self._boxes = torch.tensor(np.concatenate([regions.boxes for _, regions in stored]))
        self._photos = torch.tensor(np.array([r.embeddings[IMAGE_TEXT].photo for _, r in stored]), dtype=torch.float32)
        self._owners = torch.tensor([row for row, (_, regions) in enumerate(stored) for _ in range(len(regions))])
        self._ids = [photo.id for photo, _ in stored]
        self.logits, self.cosines = cache(self._logits), cache(self._cosines)

    def search(self, weight: float) -> Search:
        def found(mention: Mention, k: int) -> Found:
            scores = self.logits(mention.word)
            if weight:
                scores = scores + weight * self.cosines(mention.caption)[self._owners]
            best, rows = scores.topk(min(4 * k + 200, len(scores)))
            rows = rows[batched_nms(self._boxes[rows], best, self._owners[rows], 0.5)[:k]]
            return [(self._ids[self._owners[row]], tuple(self._boxes[row].tolist())) for row in rows]

        return found

    @torch.inference_mode()
    def _logits(self, word: str) -> torch.Tensor:
        tokenizer, model = self._owlvit
        tokens = tokenizer(f"a photo of a {word}", truncation=True, max_length=16, return_tensors="pt")
        prompt = F.normalize(model.owlvit.text_projection(model.owlvit.text_model(**tokens).pooler_output), dim=1)
        return (self._classes @ prompt[0] + self._shift) * self._scale

    @torch.inference_mode()
    def _cosines(self, caption: str) -> torch.Tensor:
        tokenizer, model = self._siglip
        ids = tokenizer(caption.lower(), padding="max_length", truncation=True, max_length=64, return_tensors="pt")
        return self._photos @ F.normalize(model(input_ids=ids.input_ids).pooler_output, dim=1)[0]
