from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from probe.encoders.image_text import carriers
from probe.encoders.image_text.tower import load_tower
from probe.text.mentions import Mention
from tests import tiny, tiny_siglip
from tools.fitting.carriers.__main__ import passes_over
from tools.fitting.carriers.fitting import fit_carriers
from tools.fitting.carriers.tower import LayeredTower

TEXTS = [text for a, b in product(tiny.THINGS, repeat=2) for text in (f"{a} {b}", f"a {a} and a {b}")]
TOO_LONG = "a dog and a cat on a boat"


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """A tiny tower's folder, and the file of its carriers."""
    home = tmp_path_factory.mktemp("carriers")
    folder = Path(tiny_siglip.save_siglip(home / "siglip"))
    tower, file = LayeredTower(folder), home / "siglip.safetensors"
    fit_carriers(tower, passes_over(TEXTS, folder, tower, longest=8), lambda length: length).save(file)
    return folder, file


def tower_with(file, folder, monkeypatch):
    monkeypatch.setattr(carriers, "SHIPPED", file.parent)
    return load_tower.__wrapped__(str(folder), "cpu", "onnx")


def test_the_fitted_prediction_brings_the_tower_close_to_the_whole_one(fitted, tmp_path, monkeypatch):
    (folder, file), texts = fitted, TEXTS[-20:]
    whole, model = load_tower.__wrapped__(str(folder), "cpu", "torch").vectors(texts), carriers.Carriers.load(file)
    assert model.computed.sum(axis=1).tolist()[:5] == [16, 16, 16, 16, 4]
    replace(model, mixing=0 * model.mixing, shares=0 * model.shares).save(tmp_path / file.name)
    ours, unmixed = (tower_with(each, folder, monkeypatch).vectors(texts) for each in (file, tmp_path / file.name))
    assert np.linalg.norm(ours - whole) < 0.7 * np.linalg.norm(unmixed - whole)


def test_no_number_depends_on_the_batch_or_on_the_wanted_tokens(fitted, monkeypatch):
    tower = tower_with(fitted[1], fitted[0], monkeypatch)
    windows = [tower.window(Mention.alone(text)) for text in (TEXTS[0], TOO_LONG, TEXTS[1], "dog")]
    together = tower.read(windows)
    for window, expected in zip(windows, together, strict=True):
        tower._cache.clear()
        (bare,) = tower.read([window.wanting([])])
        assert np.isnan(bare.states).all()
        for at in window.wanted:
            (alone,) = tower.read([replace(window, wanted=(at,))])
        assert np.isfinite(alone.states[list(window.wanted)]).all()
        np.testing.assert_array_equal(alone.states, expected.states)
        np.testing.assert_array_equal([bare.vector, alone.vector], [expected.vector] * 2)
