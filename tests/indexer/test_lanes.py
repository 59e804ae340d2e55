"""A photo for each core."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from indexer.extractor import ExtractorOptions, detect_sources, load_extractor
from indexer.extractor.threads import map_in_lanes
from indexer.sources.files import Skipped, Source
from store.records import IMAGE_TEXT
from tests.tiny import THINGS, draw_photo
from tests.tiny_siglip import save_siglip


@pytest.fixture
def threads(request):
    before = torch.get_num_threads()
    yield request.param
    torch.set_num_threads(before)


@pytest.mark.parametrize(("threads", "lanes"), [(1, 1), (3, 3), (12, 6)], indirect=["threads"])
def test_lanes_divide_the_threads_and_give_them_back(threads, lanes):
    torch.set_num_threads(threads)
    together = threading.Barrier(lanes, timeout=30)

    def work(item):
        together.wait()
        return item, torch.get_num_threads()

    assert list(map_in_lanes(work, range(2 * lanes))) == [(item, threads // lanes) for item in range(2 * lanes)]
    with ThreadPoolExecutor(1) as new:
        assert torch.get_num_threads() == new.submit(torch.get_num_threads).result() == threads


@pytest.mark.parametrize("threads", [3], indirect=True)
def test_lanes_give_what_one_photo_at_a_time_does(threads, tiny_owlvit, tmp_path):
    options = ExtractorOptions(weights=str(tiny_owlvit), vocabulary=THINGS, embedder=save_siglip(tmp_path / "siglip"))
    extractor, files = load_extractor(options, "cpu"), [draw_photo(tmp_path / f"{n}.png", n) for n in range(8)]
    files[2].write_text("not a picture")
    sources = [Source("photos", file.name, str(file)) for file in files]
    assert extractor.in_lanes
    torch.set_num_threads(threads)
    in_lanes = list(detect_sources(extractor, sources))
    extractor.in_lanes = False
    torch.set_num_threads(1)
    in_turn = list(detect_sources(extractor, sources))

    assert isinstance(in_lanes.pop(2), Skipped)
    del in_turn[2]
    for (photo, regions), (expected_photo, expected) in zip(in_lanes, in_turn, strict=True):
        assert (photo, regions.labels) == (expected_photo, expected.labels)
        assert np.array_equal(regions.features, expected.features)
        assert np.array_equal(regions.embeddings[IMAGE_TEXT].regions, expected.embeddings[IMAGE_TEXT].regions)
