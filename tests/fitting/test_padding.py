from dataclasses import replace

import numpy as np

from probe import Mention
from probe.encoders.image_text import padding
from probe.encoders.image_text.tower import load_tower
from store import Collection
from store.records import IMAGE_TEXT, EmbeddingSpace
from tests import tiny, tiny_siglip
from tools.fitting.padding import fit_to_collection


def test_a_fitted_padding_model_makes_the_shortened_tower_agree_with_the_whole_one(toy, tmp_path, monkeypatch):
    siglip = tiny_siglip.save_siglip(tmp_path / "siglip")
    with Collection(toy) as collection, collection.writer("test") as writer:
        writer.declare_embedding(IMAGE_TEXT, EmbeddingSpace(siglip, "", "", 32))
    monkeypatch.setattr(padding, "SHIPPED", tmp_path / "shipped")
    file = fit_to_collection(toy, padding.SHIPPED, longest=8, count=11)

    def vectors(runtime):
        tower = load_tower.__wrapped__(siglip, "cpu", runtime)
        windows = [tower.window(Mention.alone(f"a {thing}")) for thing in tiny.THINGS]
        return np.array([output.vector for output in tower.read(windows)])

    whole, fitted, model = vectors("torch"), vectors("onnx"), padding.PaddingModel.load(file)
    replace(model, mixing=0 * model.mixing, offsets=0 * model.offsets).save(file)
    assert (len(model.kept), model.longest_text >= 8) == (11, True)
    assert np.linalg.norm(fitted - whole) < np.linalg.norm(vectors("onnx") - whole) / 4
