"""A server follows its collection as photos and probes come and go."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from store import Collection
from tests.store.plain import EMBEDDER, embedding
from tests.tiny import draw_photo, make_toy_collection
from wordpatch import train

KEY = {"Authorization": "Bearer w"}


def found(api, **where):
    response = api.post("/v1/search", json={"caption": "a cat", "word": "cat", "k": 1000, "filter": where})
    assert response.status_code == 200, response.text
    return {patch["id"]: patch["image"] for patch in response.json()["patches"]}


def upload(api, file, **fields):
    return api.post("/v1/photos", files={"photo": (file.name, file.read_bytes())}, data=fields, headers=KEY)


def test_add_replace_and_remove_over_rest(server, detected, tmp_path):
    api, name = server(detected, write_key="w"), "trips/<b>猫 #1?.png"
    added = upload(api, draw_photo(tmp_path / "a.png", 100), name=name, caption=["a cat", "a pet"])
    assert added.status_code == 201
    assert found(api, root="uploads") == dict.fromkeys(added.json()["patch_ids"], name)
    replaced = upload(api, draw_photo(tmp_path / "a.png", 101), name=name)
    first = replaced.json()["patch_ids"][0]
    assert replaced.status_code == 200
    assert set(found(api, folder="trips")) == set(replaced.json()["patch_ids"])
    assert api.get(f"/v1/patches/{first}").json()["captions"] == []
    assert api.get(f"/v1/patches/{first}/image").headers["Content-Type"] == "image/jpeg"
    assert len(list((detected / "uploads").iterdir())) == 1
    path = "/v1/photos/uploads/trips/%3Cb%3E猫%20%231%3F.png"
    assert [api.delete(path, headers=KEY).status_code for _ in range(2)] == [204, 404]
    assert (found(api, root="uploads"), list((detected / "uploads").iterdir())) == ({}, [])


def test_bad_uploads_store_nothing(server, detected, tmp_path):
    api = server(detected, write_key="w", max_upload_pixels=10_000, writer_wait=0)
    photo = draw_photo(tmp_path / "a.png")
    (tmp_path / "text.png").write_text("not a photo")
    assert upload(api, draw_photo(tmp_path / "large.png", size=(200, 200))).status_code == 413
    assert upload(api, tmp_path / "text.png").status_code == 422
    assert [upload(api, photo, name=name).status_code for name in ("../a.png", "/a.png", "a\\b.png")] == [422] * 3
    with Collection(detected) as collection, collection.writer("import"):
        busy = upload(api, photo)
    assert (busy.status_code, "'import'" in busy.text) == (409, True)
    assert api.get("/v1/info").json()["photos"] == 40


def test_search_by_photo_finds_that_very_region(server, detected, detected_template):
    api = server(detected)
    patch = api.get("/v1/patches/9").json()
    files = {"photo": (detected_template.parent / "photos" / patch["image"]).read_bytes()}

    def by_photo(box):
        return api.post("/v1/search/photo", files=files, data={"box": box, "k": 3})

    best = by_photo(",".join(map(str, patch["box"]))).json()["patches"][0]
    assert (best["id"], best["score"]) == (9, pytest.approx(1, abs=1e-3))
    assert len(by_photo("1,1,3,3").json()["patches"]) == 3
    assert [by_photo(box).status_code for box in ("1,2,3", "0,0,500,500", "nan,0,5,5")] == [422] * 3


def test_no_request_fails_while_photos_and_the_probe_change(server, detected, cli, tiny_bert, tmp_path):
    api, done = server(detected), threading.Event()

    def keep_searching():
        answers = 0
        while not done.wait(0.02):
            answers += bool(found(api))
        return answers

    with ThreadPoolExecutor(1) as pool:
        searching = pool.submit(keep_searching)
        try:
            assert cli("index", draw_photo(tmp_path / "more" / "new.png", 99), "-c", detected).code == 0
            assert "new.png" in found(api).values()
            assert cli("remove", "3.png", "-c", detected).code == 0
            assert "3.png" not in found(api).values()
            before = list(found(api))
            train(detected, recipe="paper", encoder=tiny_bert, force=True)
        finally:
            done.set()
        assert searching.result() > 0
    after = list(found(api))
    assert after != before
    assert sorted(after) == sorted(before)


def test_moved_folders(server, cli, tiny_bert, tmp_path):
    train(make_toy_collection(tmp_path / "c", tmp_path / "photos", photos=30), encoder=tiny_bert)
    collection = shutil.move(tmp_path / "c", tmp_path / "elsewhere")
    api = server(collection)
    assert api.get("/v1/patches/0/image").status_code == 200
    shutil.move(tmp_path / "photos", tmp_path / "moved")
    missing = api.get("/v1/patches/0/image")
    assert (missing.status_code, "wordpatch relocate photos" in missing.text) == (404, True)
    assert len(cli("check", "-c", collection, "--json").json()["findings"]["missing_photos"]) == 30
    assert "holds none of the photos" in cli("relocate", "photos", tmp_path, "-c", collection).err
    assert "30 of its 30" in cli("relocate", "photos", tmp_path / "moved", "-c", collection).out
    assert api.get("/v1/patches/0/image").status_code == 200


def test_backups_of_a_collection_being_written_are_sound(server, detected, cli, tmp_path):
    api, done = server(detected, write_key="w"), threading.Event()
    photo = draw_photo(tmp_path / "a.png")
    upload(api, photo, name="kept.png")

    def keep_adding():
        for number in range(200):
            assert done.is_set() or upload(api, photo, name=f"{number}.png").status_code == 201

    with ThreadPoolExecutor(1) as pool:
        adding = pool.submit(keep_adding)
        codes = [cli("backup", tmp_path / f"copy{number}", "-c", detected).code for number in range(3)]
        done.set()
        adding.result()
    assert codes == [0] * 3
    for number in range(3):
        checked = cli("check", "-c", tmp_path / f"copy{number}", "--json").json()
        assert checked["findings"] == {"records": [], "derived": [], "missing_photos": []}
    assert "kept.png" in found(server(tmp_path / "copy0")).values()
    assert "not empty" in cli("backup", tmp_path / "copy0", "-c", detected).err


def test_moves_dates_and_embeddings_reach_a_running_server(server, trained):
    api = server(trained)
    assert found(api, folder="moved") == found(api, taken_from="2024-01-01") == {}
    with Collection(trained) as collection, collection.writer("test") as writer:
        first, second = collection.photos(0, 8)
        writer.move([replace(first, path="moved/0.png")])
        writer.amend([replace(second, taken="2024-07-01T18:30:00")])
        writer.declare_embedding("clip", EMBEDDER)
        writer.attach("clip", [(first, embedding(0))])
    assert found(api, folder="moved") == dict.fromkeys(first.patch_ids, "moved/0.png")
    assert found(api, taken_from="2024-01-01") == dict.fromkeys(second.patch_ids, second.path)
    assert api.get("/v1/info").json()["embeddings"]["clip"]["photos"] == 1
