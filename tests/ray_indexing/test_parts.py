"""What can be checked without starting Ray."""

import socket
from dataclasses import replace

import pyarrow as pa
import pytest

from indexer.detectors import DetectorOptions, load_detector
from indexer.ray.extraction import Pool, plan_pool
from indexer.ray.worker import Worker, outcome_of, row_of
from indexer.sources import Skipped, Source
from store.errors import InvalidInputError, UnavailableError
from tests.tiny import draw_photo


@pytest.mark.parametrize(
    ("nodes", "device", "pool"),
    [
        ([{"CPU": 16}, {"CPU": 16}, {}], "auto", Pool(8, "cpu", 4)),
        ([{"CPU": 2}], "auto", Pool(1, "cpu", 2)),
        ([{"CPU": 6}], "auto", Pool(2, "cpu", 3)),
        ([{"CPU": 4}, {"CPU": 16, "GPU": 2}, {"CPU": 2, "GPU": 1}], "auto", Pool(3, "cuda", 2)),
        ([{"CPU": 8, "GPU": 1}], "cpu", Pool(2, "cpu", 4)),
    ],
)
def test_the_pool_fits_the_nodes(nodes, device, pool):
    assert plan_pool(nodes, device) == pool


def test_asking_for_gpus_that_the_cluster_lacks():
    with pytest.raises(InvalidInputError, match="no GPU"):
        plan_pool([{"CPU": 8}], "cuda")


@pytest.mark.parametrize(
    ("arguments", "asked"),
    [
        (["photos"], []),
        (["photos", "--ray"], [None]),
        (["--ray", "photos"], [None]),
        (["photos", "--ray", "--prune"], [None]),
        (["--ray", "auto", "photos"], ["auto"]),
        (["photos", "--ray", "head:6379"], ["head:6379"]),
        (["photos", "--ray=[::1]:6379"], ["[::1]:6379"]),
    ],
)
def test_the_address_is_optional(arguments, asked, cli, monkeypatch, tmp_path):
    seen = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("indexer.ray.extraction.on_ray", lambda address, device: seen.append(address))
    assert "no folder or photo at photos" in cli("index", *arguments).err
    assert seen == asked


def test_a_wrong_address_is_refused_before_anything_is_made(cli, tmp_path):
    draw_photo(tmp_path / "a.png")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        dead = f"127.0.0.1:{unused.getsockname()[1]}"
        for address, message in ((dead, "No Ray cluster answers"), (f"ray://{dead}", "HOST:PORT")):
            outcome = cli("index", tmp_path / "a.png", "-c", tmp_path / "new", "--ray", address)
            assert outcome.code == 1 and message in outcome.err
    assert not (tmp_path / "new").exists()


def test_a_node_that_is_set_up_wrongly_stops_the_run(tiny_owlvit, tmp_path):
    import torch

    options = DetectorOptions(weights=tiny_owlvit)
    space, source = load_detector(options, "cpu").space, Source("photos", "a.png", tmp_path / "a.png")

    def answer(options=options, space=space):
        worker = Worker(options, space, "cpu", torch.get_num_threads())
        return worker(pa.Table.from_pylist([row_of(source)])).to_pylist()[0]

    unseen = answer()
    assert isinstance(outcome_of(source, unseen, space), Skipped)  # Gone for the writer too.
    draw_photo(source.file)
    with pytest.raises(UnavailableError, match="Every node needs the photos"):
        outcome_of(source, unseen, space)
    with pytest.raises(UnavailableError, match="same weights"):
        outcome_of(source, answer(space=replace(space, weights="other")), space)
    with pytest.raises(UnavailableError, match="cannot be loaded"):
        outcome_of(source, answer(replace(options, weights=str(tmp_path))), space)
