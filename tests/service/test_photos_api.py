"""Listing, uploading, captioning, excluding and downloading photos, and searching with one."""

import io
import os
import shutil
import unicodedata

import numpy as np
import pytest
from PIL import ExifTags, Image

from service.operations import uploads
from service.operations.photo_query import best_fit
from store import Collection, Regions, Writer
from store.errors import UnavailableError
from tests.tiny import draw_photo, make_toy_collection


@pytest.fixture
def api(server, detected):
    client = server(detected, write_key="w")
    client.headers["Authorization"] = "Bearer w"
    return client


@pytest.fixture
def pictures(tmp_path):
    return [draw_photo(tmp_path / f"{seed}.png", seed).read_bytes() for seed in (100, 101)]


def upload(api, content, name="a.png", **fields):
    return api.post("/v1/photos", files={"photo": (name, content)}, data=fields)


def listed(api, **parameters):
    return api.get("/v1/photos", params=parameters).json()


def with_exif(kind, tags, size=(96, 64)):
    exif, buffer = Image.Exif(), io.BytesIO()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2024:07:01 18:30:00"
    exif.update(tags)
    Image.radial_gradient("L").resize(size).convert("RGB").save(buffer, kind, exif=exif)
    return buffer.getvalue()


@pytest.mark.parametrize("order", ["oldest", "newest"])
def test_pages_of_photos_join_up_while_some_are_removed(server, toy, order):
    api = server(toy, write_key="w")
    expected = [f"night/{number}.png" for number in range(0, 160, 4)][:: 1 if order == "oldest" else -1]
    seen, start = [], {}
    while start != {"start": None}:
        page = listed(api, order=order, name="NIGHT/", limit=15, **start)
        assert page["total"] == 40 - len(seen) // 15
        seen, start = seen + [photo["image"] for photo in page["photos"]], {"start": page["next_start"]}
        api.delete(f"/v1/photos/photos/{seen[-1]}", headers={"X-API-Key": "w"}).raise_for_status()
    assert seen == expected


def test_an_upload_has_its_date_and_is_found_by_name_in_any_form(api):
    upload(api, with_exif("JPEG", {}), unicodedata.normalize("NFD", "Café.jpg"), caption=" a  cat ")
    (photo,) = listed(api, name="CAFÉ")["photos"]
    assert (photo["captions"], photo["taken"]) == (["a cat"], "2024-07-01T18:30:00")
    assert listed(api, order="newest")["photos"][0] == photo


def test_a_taken_name_is_refused_or_changed_on_request(api, pictures):
    first = upload(api, pictures[0], if_exists="refuse").json()
    refused = upload(api, pictures[1], if_exists="refuse")
    assert (refused.status_code, refused.json()["error"]["code"]) == (409, "exists")
    renamed = [upload(api, pictures[1], if_exists="rename") for _ in range(2)]
    assert [(each.status_code, each.json()["image"]) for each in renamed] == [(201, "a-2.png"), (201, "a-3.png")]
    assert listed(api, name="a.png")["photos"] == [first]


def test_captions_stay_with_the_picture_that_they_describe(api, pictures):
    upload(api, pictures[0], caption="a cat")
    assert upload(api, pictures[0]).json()["captions"] == ["a cat"]
    assert upload(api, pictures[1]).json()["captions"] == []


def test_captions_are_set_and_cleared(server, toy):
    api, key = server(toy, write_key="w"), {"X-API-Key": "w"}
    for captions in (["a <b>kite</b>", "猫"], []):
        answer = api.put("/v1/captions/photos/night/0.png", json={"captions": captions}, headers=key).json()
        assert answer["captions"] == api.get("/v1/patches/0").json()["captions"] == captions
    assert api.put("/v1/captions/photos/absent.png", json={"captions": []}, headers=key).status_code == 404


def test_an_edit_of_stale_captions_is_merged_and_a_replaced_photo_is_left_alone(api, pictures):
    seen = upload(api, pictures[0], caption=["kept", "mended", "dropped"]).json()

    def edit(captions, **params):
        return api.put(
            "/v1/captions/uploads/a.png", json={"captions": captions, "previous": seen["captions"]}, params=params
        )

    assert edit(["kept", "mended once"]).json()["captions"] == ["kept", "mended once"]
    for _ in range(2):  # Sending it again changes nothing.
        assert edit(["kept", "mended twice", "dropped"]).json()["captions"] == ["kept", "mended twice", "mended once"]
    assert edit([]).json()["captions"] == ["mended twice", "mended once"]

    upload(api, pictures[1])
    old = {"patch_id": seen["patch_ids"][0]}
    assert (
        edit(["of the old one"], **old).status_code
        == api.delete("/v1/photos/uploads/a.png", params=old).status_code
        == 409
    )
    assert [photo["captions"] for photo in listed(api, name="a.png")["photos"]] == [[]]


@pytest.mark.parametrize("if_exists", ["replace", "rename"])
def test_an_upload_that_is_sent_again_with_once_is_stored_once(api, pictures, if_exists):
    upload(api, pictures[0])
    first, again = (upload(api, pictures[1], if_exists=if_exists, once=True, caption="a cat") for _ in range(2))
    assert (again.status_code, again.json()) == (200, first.json())
    assert upload(api, pictures[1], if_exists=if_exists, once=True, caption="a dog").json()["captions"] == ["a dog"]


def test_an_upload_is_done_wholly_or_not_at_all(api, detected, pictures, monkeypatch):
    def disk_full(*_, **__):
        raise UnavailableError("The disk is full.")

    monkeypatch.setattr(uploads, "refresh_index", disk_full)
    stored = upload(api, pictures[0], caption="a cat")
    monkeypatch.setattr(Writer, "put", disk_full)
    assert (stored.status_code, upload(api, pictures[1], caption="a dog").status_code) == (201, 503)
    assert listed(api, name="a.png")["photos"] == [stored.json()]
    assert [file.read_bytes() for file in (detected / "uploads").iterdir()] == [pictures[0]]


def test_an_upload_gets_the_collections_embeddings(server, tiny_owlvit, pictures, tmp_path):
    from indexer.extractor import ExtractorOptions, load_extractor
    from tests.tiny_siglip import save_siglip

    directory, embedder = tmp_path / "collection", str(save_siglip(tmp_path / "siglip"))
    (tmp_path / "names.txt").write_text("cat\ndog")
    options = ExtractorOptions.for_collection(directory, None, tiny_owlvit, tmp_path / "names.txt", embedder=embedder)
    Collection.create(directory, load_extractor(options).space, options.to_json()).close()
    api = server(directory, write_key="w")
    api.headers["X-API-Key"] = "w"
    assert upload(api, pictures[0]).status_code == 201
    info = api.get("/v1/info").json()
    assert (info["embeddings"]["image_text"]["photos"], info["advice"]) == (1, [])


def test_an_excluded_photo_stays_out_until_it_is_asked_back(api, detected, detected_template):
    from wordpatch import index

    def indexed_again():
        index(detected, detected_template.parent / "photos")
        return listed(api, name="39.png")["total"]

    api.delete("/v1/photos/photos/39.png", params={"exclude": True}).raise_for_status()
    assert api.get("/v1/exclusions").json() == {"exclusions": [{"root": "photos", "image": "39.png"}]}
    assert indexed_again() == 0
    assert [api.delete("/v1/exclusions/photos/39.png").status_code for _ in range(2)] == [204, 404]
    assert indexed_again() == 1


def test_the_original_is_sent_only_if_that_is_turned_on(api, server, detected):
    content = with_exif("JPEG", {})
    patch_id = upload(api, content, name="trips/猫; 1.html").json()["patch_ids"][0]
    refused = api.get(f"/v1/patches/{patch_id}/original")
    assert (refused.status_code, "WORDPATCH_ORIGINALS" in refused.text) == (403, True)
    offering = server(detected, originals=True)
    original = offering.get(f"/v1/patches/{patch_id}/original")
    assert (original.content, original.headers["Content-Type"]) == (content, "application/octet-stream")
    assert original.headers["Content-Disposition"] == "attachment; filename*=utf-8''%E7%8C%AB%3B%201.html"
    assert offering.get("/v1/patches/0/original").headers["Content-Type"] == "image/png"
    assert [client.get("/v1/info").json()["originals"] for client in (api, offering)] == [False, True]


def test_another_file_under_a_photos_name_is_never_sent(server, detected, tmp_path):
    with Collection(detected) as collection, collection.writer("test") as writer:
        photo = collection.photo(0)
        writer.relocate(photo.root, shutil.copytree(collection.root_folder(photo.root), tmp_path / "copied"))
        file = collection.local_file(photo)
    api, before = server(detected, originals=True), file.stat()
    assert api.get("/v1/patches/0/original").content == file.read_bytes()
    file.write_bytes(file.read_bytes()[:-1] + b"!")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))  # Its size and date are as stored.
    assert [api.get(f"/v1/patches/0/{route}").status_code for route in ("original", "photo")] == [409, 409]


def test_a_changed_photo_is_not_cropped(server, tmp_path):
    api = server(make_toy_collection(tmp_path / "collection", tmp_path / "photos", photos=1))
    draw_photo(tmp_path / "photos" / "night" / "0.png", size=(64, 96))
    response = api.get("/v1/patches/0/image")
    assert (response.status_code, response.json()["error"]["code"]) == (409, "changed")


@pytest.mark.parametrize("margin", [0, 10, 20])
def test_a_loose_box_means_the_thing_inside_and_not_the_scene(margin):
    boxes = np.array([[0, 0, 160, 160], [40, 40, 120, 120], [50, 50, 70, 70]], np.float32)
    regions = Regions(boxes, np.array([0.3, 0.3, 0.9], np.float32), ("room", "cat", "eye"), np.zeros((3, 4)))
    assert best_fit(regions, (40 - margin, 40 - margin, 120 + margin, 120 + margin)) == 1
    assert best_fit(regions, (2, 2, 158, 158)) == 0


def test_search_by_photo_says_which_region_it_used(api, detected_template):
    patch = api.get("/v1/patches/9").json()
    files = {"photo": (detected_template.parent / "photos" / patch["image"]).read_bytes()}
    whole, close_up = (
        api.post("/v1/search/photo", files=files, data={"box": ",".join(map(str, box))}).json()["region"]
        for box in (patch["box"], [80, 50, 84, 54])
    )
    assert whole == {"box": pytest.approx(patch["box"], abs=0.5), "label": patch["label"]}
    assert np.allclose(np.reshape(close_up["box"], (2, 2)), [82, 52], atol=4)  # Within the close-up.


def test_a_rotated_webp_takes_a_box_drawn_on_its_preview(api):
    files = {"photo": with_exif("WEBP", {ExifTags.Base.Orientation: 6})}
    preview = api.post("/v1/search/photo/preview", files=files, data={"size": 48})
    assert Image.open(io.BytesIO(preview.content)).size == (32, 48)
    assert (preview.headers["X-Photo-Width"], preview.headers["X-Photo-Height"]) == ("64", "96")
    assert api.post("/v1/search/photo", files=files, data={"box": "0,60,64,96"}).status_code == 200
