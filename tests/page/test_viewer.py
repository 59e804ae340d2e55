"""A patch in its photo, and More like this."""

import shutil

import pytest

from store import Collection
from tests import tiny
from tests.page.actions import (
    CAT,
    button,
    downloaded,
    expect,
    expect_open,
    expect_patches,
    expect_top,
    expect_word,
    follow,
    link,
    press,
    search,
    tiles,
    type_in,
    typed_search,
)


def similar(client, patch, k=30):
    return client.get(f"/v1/patches/{patch['id']}/similar?k={k}").json()["patches"]


def drawn_box(page, outline):
    """In the pixels of the toy photos."""
    photo, box = page.locator(".viewer img").bounding_box(), outline.bounding_box()
    left, top = box["x"] - photo["x"], box["y"] - photo["y"]
    return [side * 96 / photo["width"] for side in (left, top, left + box["width"], top + box["height"])]


def test_a_patch_opens_its_photo_with_its_box(api, visit):
    page, patch = visit(api, CAT), search(api, "a red cat", "cat")[0]
    tiles(page).first.click()
    assert drawn_box(page, page.locator(".viewer .box")) == pytest.approx(patch["box"], abs=0.3)
    expect(page.get_by_role("dialog")).to_contain_text(patch["image"])
    for offer in ("Remove this photo", "Download the original", "Edit the captions"):
        expect(button(page, offer)).to_have_count(0)


def test_next_works_from_a_link_and_loads_more(api, visit):
    patches = search(api, "a red cat", "cat", k=60)
    page = visit(api, f"{CAT}&patch={patches[28]['id']}")
    for patch in patches[29:32]:
        button(page, "Next →").click()
        expect_open(page, patch)
    page.reload()
    button(page, "← Previous").click()
    expect_open(page, patches[30])
    page.keyboard.press("Escape")
    expect_patches(page, patches)
    expect(tiles(page).nth(30)).to_be_focused()
    expect(tiles(page).nth(30)).to_be_in_viewport()


def test_escape_never_reopens_the_viewer(api, visit):
    patches = search(api, "a red cat", "cat")
    page = visit(api, f"{CAT}&patch={patches[3]['id']}")
    button(page, "Next →").click()
    expect_open(page, patches[4])
    for _ in range(2):
        page.keyboard.press("Escape")
    page.wait_for_timeout(200)  # A step back in the history would have come by now.
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert link(page) == CAT


def test_more_like_this_has_the_focus_its_own_next_a_link_and_a_way_back(api, visit):
    page, patches = visit(api, f"{CAT}&shown=60"), search(api, "a red cat", "cat", k=60)
    origin = tiles(page).nth(40)
    origin.click()
    top = origin.bounding_box()["y"]
    page.get_by_role("link", name="More like this").press("Enter")
    expect(page.get_by_role("heading", name="More like this")).to_be_focused()
    alike = similar(api, patches[40])
    expect_patches(page, alike)
    expect(page.get_by_text("They are not probabilities")).to_be_visible()
    expect(button(page, "Copy link")).to_be_visible()
    shared = visit(api, link(page))
    expect_patches(shared, alike)
    shared.get_by_role("link", name="Back to").click()
    expect_patches(shared, patches)

    # Also a patch that the hidden grid holds steps through the one on screen.
    at = next(at for at, patch in enumerate(alike) if patch["id"] in {other["id"] for other in patches})
    follow(page, f"{link(page)}&patch={alike[at]['id']}")
    button(page, "Next →").click()
    expect_open(page, alike[at + 1])
    page.keyboard.press("Escape")
    button(page, "Open the patch that these are like").click()
    expect_open(page, patches[40])
    button(page, "Next →").click()
    expect_open(page, alike[0])
    button(page, "Close").click()
    page.get_by_role("link", name="Back to").click()
    expect_patches(page, patches)
    expect_top(origin, top)
    expect(origin).to_be_focused()


def test_a_captions_things_are_shown_in_the_photo(calibrated, visit):
    patch = search(calibrated, "a red cat", "cat")[0]
    page = visit(calibrated, f"{CAT}&patch={patch['id']}")

    def expect_grounded(caption):
        things = calibrated.post("/v1/ground", json={"caption": caption, "patch_id": patch["id"]}).json()["things"]
        assert things
        expect(page.locator(".thing-entry bdi")).to_have_text([thing["word"] for thing in things])
        for at, thing in enumerate(things):
            outline, entry = page.locator(".thing").nth(at), page.locator(".thing-entry").nth(at)
            expect(outline).to_be_visible(visible=thing["probability"] >= 0.5)
            entry.focus()
            assert drawn_box(page, outline) == pytest.approx(thing["box"], abs=0.3)
            entry.blur()

    expect_grounded("a red cat")
    caption = calibrated.get(f"/v1/patches/{patch['id']}").json()["captions"][0]
    boxes = page.locator(".captions li").filter(has_text=caption).get_by_role("button", name="Boxes")
    boxes.click()
    expect_grounded(caption)
    boxes.click()
    expect(page.locator(".thing")).to_have_count(0)
    type_in(page.get_by_label("Another caption for this photo"), "a kite near a bus and a cat")
    page.keyboard.press("Enter")
    page.reload()
    expect_grounded("a kite near a bus and a cat")


def test_the_original_is_downloaded_where_the_server_allows_it(writable, detected_template, visit):
    photo = writable.get("/v1/photos?limit=1").json()["photos"][0]
    page = visit(writable, f"view=collection&patch={photo['patch_ids'][0]}")
    saved = downloaded(page, button(page, "Download the original"))
    assert saved.suggested_filename == photo["image"]
    assert saved.path().read_bytes() == (detected_template.parent / "photos" / photo["image"]).read_bytes()


def test_a_changed_photo_is_flagged_and_a_missing_one_explained(server, visit, detected_template, tmp_path):
    directory = shutil.copytree(detected_template, tmp_path / "collection")
    photos = shutil.copytree(detected_template.parent / "photos", tmp_path / "photos")
    with Collection(directory) as collection, collection.writer("test") as writer:
        writer.update_manifest(roots={"photos": str(photos)})
    client = server(directory)
    changed, missing = client.get("/v1/photos?order=newest&limit=2").json()["photos"]
    tiny.draw_photo(photos / changed["image"], 900, (64, 96))
    (photos / missing["image"]).unlink()
    page = visit(client, "view=collection&shown=2", thumbnails=True)
    expect(tiles(page).nth(0)).to_contain_text("Changed on disk")
    expect(tiles(page).nth(1)).to_contain_text("No picture")
    tiles(page).first.click()
    expect(page.locator(".viewer .warning")).to_contain_text("changed on disk")
    expect(page.locator(".viewer .warning code")).to_have_text(f"wordpatch index FOLDER -c {directory}")
    expect(page.locator(".viewer .box")).to_have_count(0)
    button(page, "Next →").click()
    message = client.get(f"/v1/patches/{missing['patch_ids'][0]}/photo").json()["error"]["message"]
    expect(page.locator(".viewer .stage")).to_have_text(message.replace("`", ""))


def test_the_link_to_your_search_keeps_its_word(api, visit):
    page = typed_search(visit(api, "context=2"), "a [red] cat")
    button(page, "Compare").click()
    page.get_by_label("Context of the second caption").fill("1")
    type_in(page.get_by_role("textbox", name="Second caption"), "a cat [near] a dog")
    expect_patches(page.locator(".search .results").last, search(api, "a cat near a dog", "near"))
    for column, (caption, chosen, context) in enumerate([("a red cat", "red", 2), ("a cat near a dog", "near", 1)]):
        tiles(page.locator(".search .results").nth(column)).first.click()
        own = page.locator(".captions li").filter(has_text="Your search").get_by_role("link")
        expect(own.locator("mark")).to_have_text(chosen)
        own.click()
        expect_patches(page, search(api, caption, chosen, context=context))
        page.go_back()
        button(page, "Close").click()


def test_the_way_back_leads_to_the_patch_that_was_stepped_to(api, visit):
    patches = search(api, "a red cat", "cat", k=60)
    page = typed_search(visit(api))
    tiles(page).first.click()
    press(page, *["ArrowRight"] * 29)
    expect_open(page, patches[29])
    page.get_by_role("link", name="More like this").click()
    page.get_by_role("link", name="Back to").click()
    expect(tiles(page).nth(29)).to_be_in_viewport(ratio=0.9)


def test_typed_captions_stay_when_their_boxes_are_hidden(calibrated, visit):
    patch = search(calibrated, "a red cat", "cat")[0]
    page, typed = visit(calibrated, f"{CAT}&patch={patch['id']}"), ["a kite near a bus", "a [dog] and a cat"]
    own = page.locator(".captions li").filter(has_text="Typed here")
    for caption in typed:
        type_in(page.get_by_label("Another caption for this photo"), caption)
        page.keyboard.press("Enter")
    button(own.last, "Boxes").click()
    expect(page.locator(".thing")).to_have_count(0)
    expect(own.get_by_role("link")).to_have_text(typed)
    button(page, "Next →").click()
    expect(own).to_have_count(0)
    button(page, "← Previous").click()
    page.reload()
    expect(own.get_by_role("link")).to_have_text(typed)
    own.last.get_by_role("link").click()
    expect_word(page, "dog")


def test_a_cameras_time_is_shown_as_it_is_on_the_night_that_clocks_change(api, visit):
    page = visit(api, timezone_id="Europe/Berlin", locale="en-GB")
    patch = api.get("/v1/patches/1").json() | {"taken": "2024-03-31T02:30:00"}
    page.route("**/v1/patches/1", lambda route: route.fulfill(json=patch))
    follow(page, "patch=1")
    expect(page.get_by_role("dialog")).to_contain_text("Taken 31 Mar 2024, 02:30")
