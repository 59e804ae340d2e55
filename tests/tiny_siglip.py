"""Small random image-text models, with both towers, an image processor and a tokenizer."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from probe.encoders.image_text.tower import load_tower
from probe.text.mentions import Mention
from store import Collection
from store.records import IMAGE_TEXT, Embedding, EmbeddingSpace
from store.vectors import unit
from tests.tiny import THINGS, save_tokenizer

SIZES = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
VISION = SIZES | {"image_size": 64, "patch_size": 16}


def text_config(folder):
    count = save_tokenizer(folder, 16)
    ends = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": count - 1}
    return SIZES | ends | {"vocab_size": count, "max_position_embeddings": 16}


def save_siglip(folder, seed=0):
    import torch
    from transformers import SiglipConfig, SiglipImageProcessorPil, SiglipModel

    torch.manual_seed(seed)
    model = SiglipModel(SiglipConfig(text_config=text_config(folder), vision_config=VISION))
    return _save(model, SiglipImageProcessorPil(size={"height": 64, "width": 64}, resample=2), folder)


def save_clip(folder, seed=0):
    import torch
    from transformers import CLIPConfig, CLIPImageProcessorPil, CLIPModel

    torch.manual_seed(seed)
    model = CLIPModel(CLIPConfig(text_config=text_config(folder), vision_config=VISION, projection_dim=24))
    return _save(model, CLIPImageProcessorPil(size={"shortest_edge": 64}, crop_size=64), folder)


def _save(model, processor, folder):
    for name, parameter in model.named_parameters():
        if name.endswith("bias"):  # They start at zero, which would hide a bias that is left out.
            parameter.data.normal_(std=0.05)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)


def embedded_copy(toy_template, siglip, directory, space=None, overlapping=True):
    """A region's embedding is its label's vector and a photo's its first caption's. Neighbouring boxes overlap."""
    tower = load_tower(siglip, "cpu", "auto")

    def vectors(*texts):
        return np.array([each.vector for each in tower.read([tower.window(Mention.alone(text)) for text in texts])])

    mean, boxes = vectors(*THINGS).mean(axis=0), np.array([[6 * n, 0, 6 * n + 50, 60] for n in (0, 1, 5, 7)], "f4")
    with (
        Collection(toy_template) as toy,
        Collection.create(directory, space or toy.space, {"embedder": siglip}) as collection,
        collection.writer("test") as writer,
    ):
        writer.add_root(Path(toy.manifest.roots["photos"]), "photos")
        writer.declare_embedding(IMAGE_TEXT, EmbeddingSpace(siglip, "", "", 32))
        for photo, regions in toy.scan():
            whole, *parts = unit(vectors(toy.captions(photo)[0], *photo.labels) - mean)
            embedded = replace(
                regions,
                boxes=boxes if overlapping else regions.boxes,
                embeddings={IMAGE_TEXT: Embedding(whole, np.array(parts))},
            )
            writer.put([(photo, embedded)], [toy.captions(photo)])
    return directory
