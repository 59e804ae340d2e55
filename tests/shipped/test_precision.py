"""What 8-bit products do to the real detector, whose activations are far less even than a small model's."""

import numpy as np
import pytest
import torch
from PIL import Image
from transformers import OwlViTForObjectDetection

from indexer.datasets.samples import sample_photos
from indexer.detectors import owlvit_vision
from indexer.detectors.owlvit import DEFAULT_WEIGHTS
from indexer.detectors.owlvit_merging import shipped_mergers
from indexer.towers.int8 import is_x86
from indexer.towers.precision import Precision
from store.machine.hub import model_folder


@pytest.mark.skipif(not is_x86(), reason="8-bit products are used on x86 only")
@torch.inference_mode()
def test_8_bit_products_and_merged_tokens_change_the_features_little(monkeypatch):
    model = OwlViTForObjectDetection.from_pretrained(model_folder(DEFAULT_WEIGHTS))
    photo = Image.open(sample_photos() / "coffee.png").convert("RGB").resize((768, 768))
    pixels = torch.from_numpy(np.array(photo))[None]

    def tower(int8):
        return owlvit_vision.VisionTower(model, Precision(torch.float32, int8), {})

    def class_embeddings(tower):
        return model.class_head.dense0(tower(pixels, merging=False)[0][0])

    quick = tower(int8=True)
    exact, shipped = class_embeddings(tower(int8=False)), class_embeddings(quick)
    quick.mergers = shipped_mergers(model_folder(DEFAULT_WEIGHTS).name)
    ((tokens, cells),) = quick(pixels, merging=True)
    assert len(cells) < len(exact) / 2
    assert torch.cosine_similarity(model.class_head.dense0(tokens), exact[cells]).mean() > 0.97
    assert torch.equal(class_embeddings(quick), shipped)
    monkeypatch.setattr(owlvit_vision, "replace", lambda precision, **_: precision)
    errors = [
        1 - torch.cosine_similarity(each, exact, dim=-1).mean()
        for each in (shipped, class_embeddings(tower(int8=True)))
    ]
    assert errors[0] < min(0.005, errors[1])
