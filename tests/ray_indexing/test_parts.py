"""What can be checked without starting Ray."""

import re
import socket
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from indexer.extractor import ExtractorOptions, detect_sources, load_extractor
from indexer.ray import recovery
from indexer.ray.rows import outcome_of, row_of
from indexer.ray.worker import Worker
from indexer.ray_detection import Pool, plan_pool
from indexer.sources.files import Skipped, Source
from store.errors import InvalidInputError, UnavailableError
from tests.tiny import THINGS, draw_photo
from tests.tiny_siglip import save_siglip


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
    monkeypatch.setattr("indexer.ray_detection.on_ray", lambda address, device: seen.append(address))
    assert re.search(r"no folder or photo at \S*photos\.", cli("index", *arguments).err)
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


@pytest.fixture(scope="module")
def options(tiny_owlvit, tmp_path_factory):
    return ExtractorOptions(weights=tiny_owlvit, vocabulary=THINGS, embedder=save_siglip(tmp_path_factory.mktemp("s")))


def answer(source, options, spaces):
    import torch

    worker = Worker(options, spaces, "cpu", torch.get_num_threads())
    return worker(pa.Table.from_pylist([row_of(source)])).to_pylist()[0]


def test_a_worker_sends_back_all_that_one_process_extracts(options, tmp_path):
    extractor = load_extractor(options, "cpu")
    source = Source("photos", "a.png", str(draw_photo(tmp_path / "a.png", size=(900, 600))))
    ((photo, regions),) = detect_sources(extractor, [source])
    sent_photo, sent = outcome_of(source, answer(source, options, extractor.spaces))
    assert (sent_photo, sent.labels, sent.preview) == (photo, regions.labels, regions.preview)
    assert regions.preview and np.array_equal(sent.features, regions.features)
    assert np.array_equal(sent.embeddings["image_text"].regions, regions.embeddings["image_text"].regions)


def test_a_node_that_is_set_up_wrongly_stops_the_run(options, tmp_path):
    spaces, source = load_extractor(options, "cpu").spaces, Source("photos", "a.png", str(tmp_path / "a.png"))
    unseen = answer(source, options, spaces)
    assert isinstance(outcome_of(source, unseen), Skipped)  # Gone for the writer too.
    draw_photo(tmp_path / "a.png")
    with pytest.raises(UnavailableError, match="Every node needs the photos"):
        outcome_of(source, unseen)
    for others in ([replace(spaces[0], weights="other"), spaces[1]], [spaces[0], replace(spaces[1], revision="other")]):
        with pytest.raises(UnavailableError, match="same weights"):
            outcome_of(source, answer(source, options, others))
    with pytest.raises(UnavailableError, match="cannot be loaded"):
        outcome_of(source, answer(source, replace(options, weights=str(tmp_path)), spaces))


def recovered(deadly, monkeypatch, count=600):
    """A stand-in for Ray, in which a deadly photo also loses what the tasks just before it had done."""
    monkeypatch.setattr(recovery, "_SECONDS_TO_SEE_A_DEAD_NODE", 0)

    def run(sources, singly):
        at = next((row for row, source in enumerate(sources) if int(source.path) in deadly), None)
        yield from sources if at is None else sources[: max(at - (1 if singly else 40), 0)]
        if at is not None:
            raise recovery.WorkerLostError("The worker died.")

    return list(recovery.with_recovery(run, [Source("photos", str(number), None) for number in range(count)]))


@pytest.mark.parametrize("deadly", [set(), {0}, {599}, {70, 71, 500}])
def test_only_the_photos_that_kill_workers_are_skipped(deadly, monkeypatch):
    outcomes = recovered(deadly, monkeypatch)
    assert [int(outcome.path) for outcome in outcomes] == list(range(600))
    assert {int(outcome.path) for outcome in outcomes if isinstance(outcome, Skipped)} == deadly


def test_workers_that_die_on_every_photo_stop_the_run(monkeypatch):
    with pytest.raises(UnavailableError, match="one photo after another: The worker died"):
        recovered(range(600), monkeypatch)
