import json
import os
import signal
import subprocess
import sys
from dataclasses import replace

import httpx
import numpy as np
import pytest
from PIL import Image

from probe.published import load_published
from service.operations import training
from store import Collection, parts
from store.lmdb import codec
from store.manifest import Publication
from tests.tiny import COLOURS
from wordpatch import Engine


def test_help_imports_nothing_heavy():
    script = "import sys, service.cli; print({'torch', 'faiss', 'transformers', 'scipy', 'fastapi'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


def test_search_as_json_table_and_sheet(cli, trained_template, tmp_path):
    with Engine(trained_template) as engine:
        expected = engine.search("a blue [hot dog]", k=3).model_dump(mode="json")
    options = ["-c", trained_template, "-k", 3]
    assert cli("search", "a blue [hot dog]", *options, "--json").json() == expected
    named = cli("search", "a blue hot dog", "--word", "HOT DOG", *options, "--json").json()
    assert named == expected | {"query": expected["query"] | {"picked": "given"}}
    table = cli("search", "a blue [hot dog]", *options, "--sheet", tmp_path / "s.png").out
    assert all(f"photos/{patch['image']}" in table for patch in expected["patches"])
    assert np.allclose(Image.open(tmp_path / "s.png").getpixel((110, 140)), COLOURS["blue"], atol=4)
    assert cli("similar", expected["patches"][0]["id"], *options).out.count("hot dog") == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["search", "a [cat] and a [dog]"], "in brackets"),
        (["search", "[cat]", "-k", 0], "k must be at least 1"),
        (["search", "[cat]", "--sheet", "x.doc"], ".png"),
        (["evaluate", "absent.jsonl"], "absent.jsonl"),
        (["train", "--recipe", "best"], "default, linear, paper"),
        (["remove", "day/1.png", "absent.png"], "Nothing was removed"),
        (["remove", ""], "empty name"),
        (["similar", 9999], "no patch 9999"),
    ],
)
def test_a_mistake_is_one_message(cli, trained, arguments, message):
    outcome = cli(*arguments, "-c", trained)
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (1, "", 1)
    assert message in outcome.err
    assert cli("info", "-c", trained, "--json").json()["photos"] == 160


def test_remove_takes_photos_and_folders_however_they_are_named(cli, trained, monkeypatch):
    monkeypatch.setenv("WORDPATCH_COLLECTION", str(trained))
    with Collection(trained) as collection:
        folder = collection.root_folder("photos")
    names = (["day/1.png"], ["photos/day/2.png"], [folder / "day/3.png"], ["night/"], ["--root", "photos", "."])
    assert [cli("remove", *name, "--json").json()["removed"] for name in names] == [1, 1, 1, 40, 117]
    assert (folder / "day/3.png").exists()
    assert cli("search", "[cat]").out == "No patch matches.\n"


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[-5] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("harm", [flip_a_byte, os.unlink, lambda path: os.truncate(path, 50)])
def test_check_finds_a_damaged_index_and_repair_mends_it(cli, trained, harm):
    before = cli("search", "[cat]", "-c", trained).out
    harm(next(trained.glob("published/shard-*/index.faiss")))
    failed = cli("check", "-c", trained)
    assert (failed.code, "check --repair" in failed.out) == (1, True)
    assert cli("check", "--repair", "-c", trained).code == 0
    assert cli("search", "[cat]", "-c", trained).out == before


def test_check_names_a_damaged_photo(cli, trained):
    with Collection(trained) as collection:
        table = collection.database.tables["features"]
        collection.database.write(lambda txn: txn.put(codec.number_key(4), bytes(256), db=table))
    failed = cli("check", "-c", trained)
    assert (failed.code, "photos/day/1.png are damaged" in failed.out) == (1, True)
    cli("remove", "day/1.png", "-c", trained)
    assert cli("check", "-c", trained).code == 0


def test_a_probe_of_another_space_is_refused_and_training_cures_it(cli, trained, tiny_bert):
    with Collection(trained) as collection, collection.writer("test") as writer:
        probe, folder = load_published(collection), parts.new_folder(collection, "probe")
        probe.card = replace(probe.card, space=replace(probe.space, weights="other"))
        probe.save(folder)
        writer.update_manifest(publication=Publication(parts.seal(folder), collection.manifest.publication.index))
    refused = cli("search", "[cat]", "-c", trained)
    assert (refused.code, "feature space toy (other" in refused.err, "wordpatch train" in refused.err) == (
        1,
        True,
        True,
    )
    assert cli("check", "-c", trained).code == 1
    assert cli("train", "--encoder", tiny_bert, "-c", trained, "--json").json()["published"]


def test_a_worse_probe_is_not_published_unless_forced(cli, trained, tiny_bert):
    arguments = ["train", "--recipe", "paper", "--encoder", tiny_bert, "-c", trained]
    assert "Not published: it searches the validation photos worse" in cli(*arguments).out
    assert "linear recipe" in cli("info", "-c", trained).out
    assert "Published." in cli(*arguments, "--force").out
    assert "paper recipe" in cli("info", "-c", trained).out


def test_a_small_collection_cannot_unseat_a_shipped_probe(toy, trained, tiny_bert, tmp_path, monkeypatch):
    training.train(trained, encoder=tiny_bert, export=tmp_path / "shipped" / "toy")
    monkeypatch.setattr("probe.published.SHIPPED", tmp_path / "shipped")
    with Engine(toy) as engine:
        assert engine.search("a [cat]").patches[0].label == "cat"
    outcome = training.train(toy, encoder=tiny_bert)
    assert (outcome.published, "too few to show that it beats the shipped probe" in outcome.message) == (False, True)


def test_serve_listens_on_loopback_logs_json_and_stops_cleanly(trained_template):
    command = [sys.executable, "-m", "service", "serve", "-c", trained_template, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = json.loads(process.stderr.readline())["url"]
            status = httpx.get(f"{url}/v1/search?caption=secret+cat&word=cat", timeout=120, trust_env=False).status_code
        finally:
            process.send_signal(signal.SIGTERM)
        log = [json.loads(line) for line in process.stderr]
    assert (url.startswith("http://127.0.0.1:"), status, process.returncode) == (True, 200, 0)
    assert {"route": "/v1/search", "status": 200}.items() <= next(e for e in log if e["message"] == "request").items()
    assert log[-1]["message"] == "Stopped."
    assert "secret" not in str(log)
