"""Keys, uploads, removals, evaluations, and a server that is not ready."""

import json
import shutil
import time

import pytest
from PIL import Image

from tests import tiny
from tests.page.actions import button, caption_field, drag, expect, expect_patches, give_key, search, tiles

MARKUP = "<img src=x onerror=alert(1)> & <b>#1?"


def test_the_page_says_what_to_run_and_goes_on_by_itself(server, visit, toy, tiny_bert, tmp_path):
    from service import train

    page = visit(server(tmp_path / "new"))
    expect(page.get_by_role("heading", name="No photos yet")).to_be_visible()
    expect(page.get_by_text("wordpatch index ~/Pictures")).to_be_visible()
    shutil.move(toy, tmp_path / "new")
    expect(page.get_by_role("heading", name="One step is left")).to_be_visible()
    train(tmp_path / "new", encoder=tiny_bert)
    expect(caption_field(page)).to_be_focused()


def test_a_read_key_opens_searches_and_pictures_but_not_writes(server, visit, trained):
    client = server(trained, read_key="läse 🔑", write_key="write")
    page, urls = visit(client, "caption=a+red+cat"), []
    page.on("request", lambda request: urls.append(request.url))
    button(page, "Cancel").click()
    button(page, "Enter the key").click()
    give_key(page, "wrong")
    expect(page.get_by_role("dialog")).to_contain_text("does not accept this key")
    give_key(page, "läse 🔑")
    expect(tiles(page).first.locator("img")).to_have_js_property("naturalWidth", 22)
    page.reload()
    tiles(page).first.click()
    image = page.locator(".viewer dd").first.inner_text()
    button(page, "Remove this photo").click()
    button(page, "Remove").click()
    expect(page.get_by_role("dialog", name="API key")).to_contain_text("may only read")
    give_key(page, "write")
    expect(page.get_by_text(f"Removed {image}")).to_be_visible()
    expect(page.locator("footer")).to_contain_text("159 photos")
    client.headers["X-API-Key"] = "write"
    expect_patches(page, search(client, "a red cat", "cat"))
    assert not [url for url in urls if "write" in url]
    assert page.evaluate("localStorage.length") == 0


def test_a_server_that_only_reads_offers_no_writes(api, visit):
    page = visit(api, "view=collection")
    expect(page.get_by_text("This server only reads")).to_be_visible()
    expect(page.get_by_text("Add photos")).to_be_hidden()
    button(page, "Show more").click()
    expect(tiles(page)).to_have_count(80)
    tiles(page).first.click()
    expect(page.get_by_role("link", name="More like this")).to_be_visible()
    expect(button(page, "Remove this photo")).to_have_count(0)


def test_photos_are_added_and_removed_and_their_text_stays_text(server, visit, detected, tmp_path):
    client = server(detected, write_key="write", max_upload_bytes=100_000)
    page = visit(client, "view=collection")
    (tmp_path / "broken.jpg").write_text("not a photo")
    (tmp_path / "huge.jpg").write_bytes(bytes(200_000))
    photo = {"name": f"{MARKUP}.png", "buffer": tiny.draw_photo(tmp_path / "new.png", 500).read_bytes()}
    files = [{"name": name, "buffer": (tmp_path / name).read_bytes()} for name in ("broken.jpg", "huge.jpg")]
    page.get_by_label("Folder (optional)").fill("/trips/")
    page.get_by_label("Caption (optional)").fill(MARKUP)
    page.get_by_label("Add photos").set_input_files([file | {"mimeType": "image/png"} for file in [*files, photo]])
    give_key(page, "write")
    broken, huge, added = (page.locator(".uploads li").nth(at) for at in range(3))
    expect(added).to_contain_text(f"trips/{MARKUP}.pngAdded")
    expect(broken.locator(".problem")).to_be_visible()
    expect(huge).to_contain_text("the limit is")
    button(page, "View").click()
    expect(page.locator(".viewer dd").first).to_have_text(f"trips/{MARKUP}.png")
    page.get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("listbox")).to_have_text(MARKUP)
    assert page.locator("b, img[onerror]").count() == 0
    assert client.get("/v1/info").json()["photos"] == 101
    page.go_back()
    button(page, "Remove this photo").click()
    button(page, "Remove").click()
    expect(page.locator("footer")).to_contain_text("100 photos")
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_a_box_on_a_photo_is_sent_in_its_upright_pixels(server, visit, detected, tmp_path):
    client, turned, exif = server(detected), tmp_path / "turned.jpg", Image.Exif()
    exif[0x0112] = 6  # Stored 200 x 100, shown 100 x 200.
    Image.open(tiny.draw_photo(tmp_path / "flat.png", 7, (200, 100))).save(turned, exif=exif)

    def like(**box):
        answer = client.post("/v1/search/photo", files={"photo": turned.read_bytes()}, data={"k": 30, **box})
        return answer.raise_for_status().json()["patches"]

    page = visit(client, "view=photo")
    page.get_by_label("Choose a photo").set_input_files(turned)
    expect_patches(page, like())
    drag(page, page.locator(".drawable"), (0.8, 0.9), (0.2, 0.5))
    for edge, value in {"Left": "20", "Top": "100", "Right": "80", "Bottom": "180"}.items():
        expect(page.get_by_label(edge, exact=True)).to_have_value(value)
    expect_patches(page, like(box="20,100,80,180"))
    page.get_by_label("Top", exact=True).fill("-5")
    page.keyboard.press("Enter")
    expect_patches(page, like(box="20,0,80,180"))
    assert client.get("/v1/info").json()["photos"] == 100


def test_a_missing_photo_is_explained(server, visit, trained, tmp_path):
    from store import Collection

    with Collection(trained) as collection, collection.writer("test") as writer:
        writer.update_manifest(roots={"photos": str(tmp_path / "gone")})
    client = server(trained)
    page = visit(client, "caption=a+red+cat")
    expect(tiles(page).first).to_contain_text("No picture")
    tiles(page).first.click()
    message = client.get(search(client, "a red cat", "cat")[0]["photo_url"]).json()["error"]["message"]
    expect(page.locator(".viewer .stage")).to_have_text(message)


def test_an_evaluation_shows_the_servers_figures_and_misses(api, visit):
    page = visit(api, "view=evaluations")
    button(page, "Start an evaluation").click()
    expect(page.get_by_role("table")).to_be_visible()
    job = api.get("/v1/evaluations").json()["evaluations"][0]
    result = job["result"]
    figures = [result[kind][k] for k in ("1", "5", "10") for kind in ("instance_recall", "category_recall")]
    shown = [float(text.removesuffix("%")) / 100 for text in page.get_by_role("cell").all_inner_texts()]
    assert shown == pytest.approx(figures, abs=0.00051)
    with page.expect_download() as download:
        button(page, "Download every rank").click()
    assert json.loads(download.value.path().read_text()) == api.get(f"/v1/evaluations/{job['id']}/ranks").json()
    expect(page.locator(".misses li")).to_have_count(len(result["worst_misses"]))
    worst = result["worst_misses"][0]
    page.locator(".misses a").first.click()
    expect_patches(page, search(api, worst["caption"], span=worst["span"]))


def test_a_running_evaluation_shows_progress_and_can_be_cancelled(server, visit, trained, monkeypatch):
    def endless(engine, request, report):
        while True:
            report("Ranking", 3, 12)
            time.sleep(0.05)

    monkeypatch.setattr("service.evaluation.jobs.evaluate", endless)
    page = visit(server(trained), "view=evaluations")
    button(page, "Start an evaluation").click()
    expect(page.get_by_role("progressbar")).to_have_js_property("position", 0.25)
    button(page, "Cancel").click()
    expect(page.get_by_role("heading", name="cancelled")).to_be_visible()


def test_a_file_of_queries_is_evaluated_or_its_fault_is_named(api, visit, tmp_path):
    page, file = visit(api, "view=evaluations"), tmp_path / "queries.jsonl"
    page.get_by_role("combobox", name="Queries").first.select_option("file")
    good, lost = (json.dumps({"caption": "a red cat", "word": "cat", "patch_id": id}) for id in (1, 999_999))

    def evaluate(text, encoding):
        file.write_bytes(text.encode(encoding))
        page.get_by_label("Queries as JSON lines").set_input_files(file)
        button(page, "Start an evaluation").click()

    evaluate(f"{good}\n\nnonsense", "utf-8")
    expect(page.get_by_role("alert")).to_contain_text("Line 3 is not JSON")
    evaluate(f"{good}\r\n\r\n{lost}\r\n", "utf-8-sig")
    expect(page.get_by_text("counted as misses: 1")).to_be_visible()
    expect(page.get_by_role("heading", name="Not answered")).to_be_visible()
