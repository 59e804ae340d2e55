import io
import json
import zipfile

import pytest
from PIL import Image

from indexer.captions import read_captions
from indexer.datasets import download
from tests.indexer.local_site import serving

PHOTO = "val2017/000000000139.jpg"
CAPTIONS = {"images": [{"id": 139, "file_name": PHOTO[8:]}], "annotations": [{"image_id": 139, "caption": "A room"}]}


def write_zip(path, members):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as zipped:
        for name, content in members.items():
            zipped.writestr(name, content)


def files_in(folder):
    return sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())


@pytest.fixture
def site(tmp_path):
    Image.new("RGB", (8, 8)).save(photo := io.BytesIO(), "JPEG")
    strays = {"../stray.jpg": "x", "val2017/../../000000000001.jpg": "x", str(tmp_path / "stray.jpg"): "x"}
    write_zip(tmp_path / "site/zips/val2017.zip", {PHOTO: photo.getvalue(), **strays})
    annotations = {"annotations/captions_val2017.json": json.dumps(CAPTIONS), "annotations/captions_train2017.json": ""}
    write_zip(tmp_path / "site/annotations/annotations_trainval2017.zip", annotations)
    return tmp_path / "site"


@pytest.fixture
def fetch(cli, tmp_path):
    return lambda url, *more: cli("download", "coco-val2017", "--to", tmp_path / "out/coco", "--mirror", url, *more)


def test_unpacks_only_the_expected_files_and_only_once(fetch, site, tmp_path):
    with serving(site) as (url, asked):
        first, again = fetch(url), fetch(url, "--json").json()
    assert len(asked) == 2
    assert "Downloading val2017.zip" in first.err
    assert f"wordpatch index {again['photos']} --captions {again['captions']}" in first.out
    assert files_in(tmp_path / "out") == ["coco/annotations/captions_val2017.json", f"coco/{PHOTO}"]
    assert not (tmp_path / "stray.jpg").exists()
    assert read_captions(tmp_path / again["captions"]) == {"000000000139.jpg": ["A room"]}


@pytest.mark.parametrize(
    "damage", [lambda whole: b"<html>Log in</html>", lambda whole: whole.replace(b"JFIF", b"JFIX"), None]
)
def test_a_failed_archive_leaves_nothing_and_is_fetched_again(fetch, site, tmp_path, damage):
    archive = site / "zips/val2017.zip"
    whole = archive.read_bytes()
    archive.write_bytes(damage(whole)) if damage else archive.unlink()
    with serving(site) as (url, asked):
        failed = fetch(url)
        assert failed.code == 1
        assert ("is damaged" if damage else "404") in failed.err
        assert files_in(tmp_path / "out") == ["coco/annotations/captions_val2017.json"]
        archive.write_bytes(whole)
        assert fetch(url).code == 0
    assert len(asked) == 3


def test_a_dropped_connection_leaves_nothing(fetch, site, tmp_path):
    with serving(site, cut_short=True) as (url, _):
        assert "cannot be downloaded" in fetch(url).err
    assert files_in(tmp_path / "out") == []


def test_the_users_own_archive_is_used_and_kept(fetch, site, tmp_path):
    (tmp_path / "out/coco").mkdir(parents=True)
    own = (site / "zips/val2017.zip").rename(tmp_path / "out/coco/val2017.zip")
    with serving(site) as (url, _):
        assert fetch(url).code == 0
    assert own.exists()
    assert (tmp_path / "out/coco" / PHOTO).exists()


def test_an_archive_that_unpacks_too_large_is_refused(fetch, site, monkeypatch):
    archive = download.Archive("zips/val2017.zip", "val2017", r"\d+\.jpg", max_unpacked_bytes=10)
    monkeypatch.setitem(download.DATASETS, "coco-val2017", download.Dataset("", (archive,), "", "", ""))
    with serving(site) as (url, _):
        assert "does not hold the expected files" in fetch(url).err


def test_an_unknown_name_lists_the_known(cli):
    assert "Choose from: coco-val2017" in cli("download", "imagenet").err
