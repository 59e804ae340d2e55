"""Collections that earlier releases wrote must open, whole, for ever. Never regenerate their files."""

import json
import shutil
from pathlib import Path

import pytest

from store import Collection
from store.manifest import FORMAT
from store.records import IMAGE_TEXT
from tests.tiny import random_regions
from wordpatch import Concepts, Engine, find

FIXTURES = Path(__file__).parents[1] / "fixtures"
RELEASES = {
    folder.name: json.loads((folder / "expected.json").read_bytes()) for folder in sorted(FIXTURES.glob("format-*"))
}
COLLECTIONS = [(release, name) for release, collections in RELEASES.items() for name in collections]


@pytest.fixture(autouse=True)
def working_copy(release, tmp_path, monkeypatch):
    """The probes name their models by relative folders."""
    monkeypatch.chdir(shutil.copytree(FIXTURES / release, tmp_path / "release"))


@pytest.mark.parametrize(("release", "name"), COLLECTIONS)
def test_it_opens_whole_and_answers_as_it_did(release, name, cli, server):
    stored = {path: path.read_bytes() for path in (Path(name, "manifest.json"), Path(name, "records/data.mdb"))}
    expected, api = RELEASES[release][name], server(Path(name).resolve(), runtime="torch")
    assert cli("check", "-c", name, "--json").json()["findings"] == {"records": [], "derived": [], "missing_photos": []}
    patches = api.post("/v1/search", json=expected["query"]).json()["patches"]
    assert [patch["id"] for patch in patches] == [patch["id"] for patch in expected["patches"]]
    for patch, before in zip(patches, expected["patches"], strict=True):
        assert patch["score"] == pytest.approx(before["score"], abs=0.01)
        assert {name: patch[name] for name in before} | {"score": 0} == before | {"score": 0}
        assert api.get(patch["url"]).status_code == 200
    for record in expected["records"]:
        assert record.items() <= api.get(f"/v1/patches/{record['id']}").json().items()
    assert api.get(f"/v1/patches/{expected['removed']}").status_code == 404
    assert (
        api.get(f"/v1/evaluations/{expected['job']['id']}").json()["result"]["instance_recall"]
        == expected["job"]["recall"]
    )
    assert {path: path.read_bytes() for path in stored} == stored


@pytest.mark.parametrize("release", RELEASES)
def test_it_can_still_be_written_to(release, cli):
    with Collection("default") as collection, collection.writer("test") as writer:
        (added,) = writer.put([(next(collection.photos()), random_regions(0, width=collection.space.width))])
    assert cli("check", "--repair", "-c", "default").code == 0
    with Engine("default", runtime="torch") as engine:
        assert added in [patch.id for patch in engine.search("[cat]", k=1000).patches]
    assert json.loads(Path("default/manifest.json").read_text())["format"] == FORMAT


@pytest.mark.parametrize("release", ["format-3"])
def test_what_format_3_adds_is_read_as_it_was_written(release):
    expected = RELEASES[release]["default"]["stored"]
    with Engine("default", runtime="torch") as engine:
        frames = [[photo.id, photo.frame.time] for photo in engine.collection.photos() if photo.frame]
        assert frames == expected["frames"]
        assert [exclusion.path for exclusion in engine.collection.excluded()] == expected["excluded"]
        for name, before in expected["concepts"].items():
            assert holds(Concepts(engine).get(name).model_dump(mode="json"), before)
        finished = find(engine, set="pets", finished_only=True)
        assert sorted([match.image, list(match.box)] for match in finished) == expected["finished"]
        assert engine.search("Rex", k=1).patches[0].id == expected["rex"]


def holds(now, before):
    """A later release may add fields."""
    if isinstance(before, dict):
        return all(holds(now[name], value) for name, value in before.items())
    return len(now) == len(before) and all(map(holds, now, before)) if isinstance(before, list) else now == before


@pytest.mark.parametrize("release", ["format-2"])
def test_what_format_2_adds_is_read_as_it_was_written(release):
    expected = RELEASES[release]["default"]["stored"]
    with Collection("default") as collection:
        for (photo, regions), before in zip(collection.scan(), expected["photos"], strict=True):
            embedding = regions.embeddings[IMAGE_TEXT]
            now = {name: getattr(photo, name) for name in ("id", "path", "identity", "taken")}
            assert now | {"embedding": [embedding.photo[0], embedding.regions[-1, -1]]} == before
        changes = collection.changes(0, collection.revision().changes)
        assert [[change.kind, change.ids.start] for change in changes] == expected["changes"]
        assert [exclusion.path for exclusion in collection.excluded()] == expected["excluded"]
