import json
import sys
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

from store import Collection, Photo
from tests import tiny
from tests.store.plain import EMBEDDER, embedded, embedding

parquet = pytest.importorskip("pyarrow.parquet")


def test_every_region_comes_back(cli, toy, tmp_path):
    with Collection(toy) as collection, collection.writer("test") as writer:
        writer.put([(Photo("photos", "empty", 0, 0), tiny.random_regions(0, count=0))])
        writer.remove([("photos", "day/1.png")])
        report = cli("export", tmp_path / "r.parquet", "-c", toy, "--json").json()
        table = parquet.read_table(tmp_path / "r.parquet")
        assert report["regions"] == table.num_rows == collection.counts().regions
        for row in table.to_pylist():
            patch = collection.patch(row["patch_id"])
            assert (row["root"], row["image"], row["label"]) == (patch.photo.root, patch.photo.path, patch.label)
            assert (tuple(row["box"]), row["confidence"], row["width"]) == (patch.box, patch.confidence, 96)
            assert row["captions"] == collection.captions(patch.photo)
            assert np.array_equal(row["feature"], collection.regions(patch.photo).features[patch.id - patch.photo.id])
    assert json.loads(table.schema.metadata[b"wordpatch"])["space"]["detector"] == "toy"


def test_embeddings_and_dates_are_null_where_a_photo_has_none(cli, toy, tmp_path):
    photo, regions = embedded(7)
    with Collection(toy) as collection, collection.writer("test") as writer:
        writer.declare_embedding("clip", EMBEDDER)
        writer.put([(replace(photo, taken="2024-07-01T18:30:00"), regions)])
    assert cli("export", tmp_path / "r.parquet", "-c", toy).code == 0
    table = parquet.read_table(tmp_path / "r.parquet")
    first, *_, last = table.select(["taken", "clip_photo", "clip_region"]).to_pylist()
    assert first == {"taken": None, "clip_photo": None, "clip_region": None}
    assert last == {
        "taken": datetime(2024, 7, 1, 18, 30),
        "clip_photo": embedding(7).photo.tolist(),
        "clip_region": embedding(7).regions[3].tolist(),
    }
    assert json.loads(table.schema.metadata[b"wordpatch"])["embeddings"]["clip"]["model"] == EMBEDDER.model
    assert cli("export", tmp_path / "small.parquet", "-c", toy, "--no-features").code == 0
    assert parquet.read_schema(tmp_path / "small.parquet").names[-2:] == ["box", "taken"]


def test_a_file_is_replaced_only_on_request(cli, toy, tmp_path):
    (path := tmp_path / "r.parquet").write_text("mine")
    assert "--overwrite" in cli("export", path, "-c", toy).err
    assert path.read_text() == "mine"
    assert cli("export", path, "-c", toy, "--overwrite", "--no-features").code == 0
    assert parquet.read_schema(path).names[-1] == "box"


def test_an_empty_collection_gives_an_empty_table(cli, tmp_path):
    Collection.create(tmp_path / "c", tiny.SPACE).close()
    assert cli("export", tmp_path / "r.parquet", "-c", tmp_path / "c").code == 0
    assert parquet.read_table(tmp_path / "r.parquet").num_rows == 0


def test_a_missing_extra_is_named(cli, toy, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    assert ".[parquet]" in cli("export", tmp_path / "r.parquet", "-c", toy).err
