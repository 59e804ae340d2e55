"""The codes' products in integers."""

import numpy as np
import pytest

from probe.recipes.context.visual.codes import SCALAR_COUNTS
from probe.recipes.context.visual.photos import Photos
from probe.recipes.context.visual.products import GRAPH, Factors, Multiplier
from store.index import PhotoBlock
from tools.products_graph import products_graph

SPLIT, WIDTH = 48, 80
RNG = np.random.default_rng(0)
COUNTS = np.array([700, 1, 1500, 64])
VECTORS = RNG.choice(np.array([-128, -127, -3, 0, 90, 127], "i1"), (COUNTS.sum(), WIDTH))
NUMBERS = RNG.random((COUNTS.sum(), sum(SCALAR_COUNTS)), "f4")
CODES = np.split(np.hstack([VECTORS.view("u1"), NUMBERS.view("u1")]), COUNTS.cumsum()[:-1])
BLOCK = PhotoBlock(COUNTS.cumsum() - COUNTS, COUNTS, np.ones((4, 1), "f4"), CODES)


def factors(detector, region, scale=1.0):
    shapes = (detector, SPLIT), (region, WIDTH - SPLIT)
    return Factors(*(scale * RNG.standard_normal(shape, "f4") for shape in shapes))


@pytest.mark.parametrize("scale", [0, 1e-6, 1, 1e6])
def test_products_are_those_of_floats(scale):
    own = factors(3, 2, scale)
    expected = own.detector @ VECTORS[:, :SPLIT].T, own.region @ VECTORS[:, SPLIT:].T
    for found, side in zip(Photos(BLOCK).products(own), expected, strict=True):
        assert np.abs(found - side).max() <= 2e-4 * np.abs(side).max()


def test_one_pass_gives_each_query_and_photo_what_it_would_get_alone(monkeypatch):
    asked, chosen = [factors(2, 2), factors(0, 1), factors(5, 3)], np.array([False, True, False, True])
    alone = [Photos(BLOCK[np.flatnonzero(chosen)]).products(each) for each in asked]
    photos = Photos(BLOCK, Multiplier(asked)).only(chosen)
    monkeypatch.setattr(Photos, "_read", lambda *_: pytest.fail("the codes were read again"))
    for each, sides in zip(asked, alone, strict=True):
        assert all(map(np.array_equal, photos.products(each), sides))
    assert np.array_equal(np.vstack(photos.scalars).T, NUMBERS[chosen.repeat(COUNTS)])


def test_the_shipped_graph_is_the_one_that_its_script_writes():
    assert GRAPH.read_bytes() == products_graph().SerializeToString()
