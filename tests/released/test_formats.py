"""Collections that earlier releases wrote must open, whole, for ever. Never regenerate their files."""

import json
import shutil
from pathlib import Path

import pytest

from service import Engine
from store import Collection
from tests.tiny import random_regions

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(params=sorted(path.name for path in FIXTURES.glob("format-*")))
def release(request, tmp_path, monkeypatch):
    """The probes name their models by relative folders."""
    monkeypatch.chdir(shutil.copytree(FIXTURES / request.param, tmp_path / "release"))
    return json.loads(Path("expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", ["default", "paper"])
def test_it_opens_whole_and_answers_as_it_did(release, name, cli, server):
    expected, api = release[name], server(Path(name).resolve(), runtime="torch")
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


def test_it_can_still_be_written_to(release, cli):
    with Collection("default") as collection, collection.writer("test") as writer:
        (added,) = writer.put([(next(collection.photos()), random_regions(0, width=collection.space.width))])
    assert cli("check", "--repair", "-c", "default").code == 0
    with Engine("default", runtime="torch") as engine:
        assert added in [patch.id for patch in engine.search("[cat]", k=1000).patches]
