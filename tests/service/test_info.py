"""/v1/info and /readyz, and the commands that their messages give."""

import os
import shlex
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest

import probe.model
from service.api.hints import complete_commands
from service.operations.overview import describe
from store import Collection
from store.records import IMAGE_TEXT, Embedding, EmbeddingSpace

CAT = {"caption": "a red cat", "word": "cat"}
KEY = {"Authorization": "Bearer w"}
PROXIED = {"X-Forwarded-For": "192.168.1.5"}


def test_a_server_without_a_collection_says_what_to_run_and_then_finds_it(server, trained, tmp_path):
    later = tmp_path / "my holiday"
    api = server(later)
    assert api.get("/healthz").status_code == 200
    info = api.get("/v1/info").json()
    assert (info["ready"], info["revision"], info["collection"]) == (False, None, str(later))
    assert f"-c {shlex.quote(str(later))}`" in info["message"].partition("`wordpatch index")[2]
    for response in (api.get("/readyz"), api.post("/v1/search", json=CAT), api.post("/v1/evaluations", json={})):
        assert (response.status_code, response.json()["error"]["message"]) == (503, info["message"])
    trained.rename(later)
    assert api.get("/readyz").status_code == api.post("/v1/search", json=CAT).status_code == 200


def test_a_space_without_a_shipped_probe_says_to_train(server, toy_template):
    message = server(toy_template).post("/v1/search", json=CAT).json()["error"]["message"]
    assert f"`wordpatch train -c {toy_template}`" in message
    assert "captions" in message


@pytest.mark.parametrize(
    ("message", "completed"),
    [
        ("Run: wordpatch check --repair", "Run: `wordpatch check --repair -c '/a b'`"),
        (
            "Use `wordpatch train` or `wordpatch upgrade -c x`.",
            "Use `wordpatch train -c '/a b'` or `wordpatch upgrade -c x`.",
        ),
        ("Upgrade wordpatch to open it.", "Upgrade wordpatch to open it."),
    ],
)
def test_commands_are_ready_to_paste(message, completed):
    assert complete_commands(message, Path("/a b"), show_path=True) == completed


def test_strangers_are_not_told_the_path(server, toy_template, tmp_path):
    for directory in (toy_template, tmp_path / "absent"):
        api = server(directory, write_key="w")
        for path in ("/v1/info", "/readyz"):
            told = api.get(path, headers=PROXIED).text
            assert (str(directory) in told, "-c DIR" in told) == (False, True)
        assert api.get("/v1/info", headers=PROXIED | KEY).json()["collection"] == str(directory)
    assert str(toy_template) not in server(toy_template, read_key="r").get("/readyz").text


def test_info_says_what_the_key_allows(server, tmp_path):
    api = server(tmp_path, write_key="w")
    told = [api.get("/v1/info", headers=headers).json() for headers in ({}, {"X-API-Key": "typo"}, KEY)]
    assert [(info["access"], info["key_valid"]) for info in told] == [("read", False), ("read", False), ("write", True)]


def test_the_revision_follows_every_change_and_loads_no_probe(server, trained, monkeypatch):
    api = server(trained, write_key="w")
    revisions = [api.get("/v1/info").json()["revision"]]
    monkeypatch.delattr(probe.model.Probe, "__init__")
    for change in (
        lambda: api.put("/v1/captions/photos/day/1.png", json={"captions": ["a", "b", "c"]}, headers=KEY),
        lambda: api.delete("/v1/photos/photos/day/1.png?exclude=true", headers=KEY),
        lambda: api.delete("/v1/exclusions/photos/day/1.png", headers=KEY),
    ):
        assert api.get("/v1/info").json()["revision"] == revisions[-1]
        change().raise_for_status()
        revisions.append(api.get("/v1/info").json()["revision"])
    assert len(set(revisions)) == 4


def test_info_and_readyz_agree_on_a_damaged_index(server, trained, cli):
    for file in (trained / "published").rglob("*"):
        if file.is_file() and not file.name.startswith("probe."):
            file.write_bytes(b"damaged")
    api = server(trained)
    info, ready = api.get("/v1/info").json(), api.get("/readyz")
    assert (info["ready"], info["photos"], ready.status_code) == (False, 160, 503)
    assert info["message"] == ready.json()["error"]["message"]
    cli("check", "--repair", "-c", trained)
    repaired = api.get("/v1/info").json()
    assert (repaired["ready"], api.get("/readyz").status_code) == (True, 200)
    assert repaired["revision"] != info["revision"]


@pytest.mark.parametrize("harm", ["cut", "restored"])
def test_info_and_readyz_agree_on_records_that_are_harmed_under_the_server(server, trained, tmp_path, harm):
    data, earlier = trained / "records/data.mdb", shutil.copy(trained / "records/data.mdb", tmp_path)
    api = server(trained, write_key="w")
    api.delete("/v1/photos/photos/day/1.png", headers=KEY).raise_for_status()
    api.get("/v1/search", params={"caption": "a [cat]"}).raise_for_status()
    for thread in threading.enumerate():
        if thread.name == "warm-up":  # Cutting a mapped file in the middle of a read kills any process.
            thread.join()
    os.truncate(data, 20_000) if harm == "cut" else shutil.move(earlier, data)
    info, ready = api.get("/v1/info").json(), api.get("/readyz")
    assert (info["ready"], ready.status_code) == (False, 503)
    assert info["message"] == ready.json()["error"]["message"]


def test_upgrade_is_advised_until_every_photo_has_embeddings(toy):
    embedding = Embedding(np.full(4, 0.5), np.full((4, 4), 0.5))
    with Collection(toy) as collection, collection.writer("test") as writer:
        assert f"`wordpatch upgrade -c {toy}`" in describe(collection).advice[0]
        photos = list(collection.photos())
        writer.declare_embedding(IMAGE_TEXT, EmbeddingSpace("toy", "1", "none", 4))
        writer.attach(IMAGE_TEXT, [(photo, embedding) for photo in photos[:100]])
        assert "60 of the 160 photos" in describe(collection).advice[0]
        writer.attach(IMAGE_TEXT, [(photo, embedding) for photo in photos[100:]])
        info = describe(collection)
    assert (info.advice, info.embeddings[IMAGE_TEXT].photos) == ([], 160)
