import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from transformers import CLIPImageProcessorPil, CLIPModel, SiglipImageProcessorPil, SiglipModel

from indexer.embedders import load_embedder
from indexer.pictures import open_picture
from store.errors import InvalidInputError, UnavailableError
from tests.tiny import draw_photo
from tests.tiny_siglip import save_clip, save_siglip

# The whole photo, the top right cell of the 4 x 4 grid with half of its left neighbour, and no area.
BOXES = np.array([[0, 0, 1, 1], [0.625, 0, 1, 0.25], [0.5, 0.5, 0.5, 0.5]], np.float32)


@pytest.fixture(scope="module")
def siglip(tmp_path_factory):
    return save_siglip(tmp_path_factory.mktemp("siglip"))


@pytest.fixture
def picture(tmp_path):
    return open_picture(draw_photo(tmp_path / "a.png"))


def embed(model, picture, boxes=BOXES, precision="float32"):
    embedder = load_embedder(str(model), precision=precision, device="cpu")
    return embedder.embed([embedder.prepare(picture)], [boxes])[0]


def unit(vector):
    return (vector / vector.norm()).numpy()


@torch.inference_mode()
def test_siglip_pools_with_the_stock_head_under_each_box(siglip, picture):
    vision = SiglipModel.from_pretrained(siglip).eval().vision_model
    stock = vision(SiglipImageProcessorPil.from_pretrained(siglip)(picture.image, return_tensors="pt").pixel_values)
    shares = torch.full((1, 16), 1e-6)
    shares[0, 2:4] = torch.tensor([0.5, 1])
    head, states = vision.head, stock.last_hidden_state
    pooled = head.attention(head.probe, states, states, attn_mask=shares.log())[0][0, 0]

    embedding = embed(siglip, picture)
    assert np.allclose([embedding.photo, *embedding.regions[::2]], unit(stock.pooler_output[0]), atol=1e-3)
    assert np.allclose(embedding.regions[1], unit(pooled + head.mlp(head.layernorm(pooled))), atol=1e-3)
    assert not np.allclose(embedding.regions[1], embedding.photo, atol=1e-2)
    assert embed(siglip, picture, BOXES[:0]).regions.shape == (0, 32)
    assert (embed(siglip, picture, precision="auto").regions * embedding.regions).sum(axis=1).min() > 0.995


@torch.inference_mode()
def test_clip_gives_the_stock_vector_for_the_photo_and_another_for_a_part(picture, tmp_path):
    clip = save_clip(tmp_path / "clip")
    square = picture.image.resize((64, 64), Image.Resampling.BICUBIC)
    pixels = CLIPImageProcessorPil.from_pretrained(clip)(square, return_tensors="pt").pixel_values
    model = CLIPModel.from_pretrained(clip).eval()
    stock = model.visual_projection(model.vision_model(pixels).pooler_output)[0]

    embedding = embed(clip, picture)
    assert np.allclose([embedding.photo, embedding.regions[0]], unit(stock), atol=1e-3)
    assert not np.allclose(embedding.regions[1], embedding.photo, atol=1e-2)


def test_a_folder_is_known_by_its_weights(siglip, tmp_path):
    folders = (siglip, shutil.copytree(siglip, tmp_path / "moved"), save_siglip(tmp_path / "other", seed=1))
    first, moved, other = (load_embedder(str(folder), device="cpu").space for folder in folders)
    assert first == moved != other


def test_other_models_and_missing_weights_are_refused(siglip, tiny_owlvit, tmp_path):
    with pytest.raises(InvalidInputError, match="type owlvit"):
        load_embedder(tiny_owlvit)
    file = shutil.copytree(siglip, tmp_path / "lacking") / "model.safetensors"
    save_file({name: tensor for name, tensor in load_file(file).items() if "probe" not in name}, file)
    with pytest.raises(UnavailableError, match="weights are missing"):
        load_embedder(str(file.parent))
