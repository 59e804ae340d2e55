"""Listing, adding, captioning and removing photos."""

import re

from tests.page.actions import (
    add,
    button,
    expect,
    follow,
    give_key,
    link,
    open_with_key,
    picture,
    poll_now,
    stored,
    tiles,
    type_in,
    upload,
)

MARKUP = "<img src=x onerror=alert(1)> & <b>#1?"
PASTE = """bytes => {
    const clipboardData = new DataTransfer();
    clipboardData.items.add(new File([new Uint8Array(bytes)], "image.png", { type: "image/png" }));
    document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
}"""


def test_the_newest_come_first_and_names_can_be_searched(api, visit):
    page = visit(api, "view=collection")
    expect(page.get_by_text("This server only reads")).to_be_visible()
    expect(page.get_by_text("Add photos")).to_be_hidden()
    button(page, "Show more").click()
    expect(tiles(page)).to_have_text([f"{number}.png" for number in range(159, 79, -1)])
    type_in(page.get_by_label("Search by name"), "NIGHT/15")
    expect(tiles(page)).to_have_text(["156.png", "152.png"])
    shared = visit(api, link(page))
    expect(shared.get_by_label("Search by name")).to_have_value("NIGHT/15")
    expect(tiles(shared)).to_have_count(2)
    tiles(shared).first.click()
    expect(shared.locator(".viewer h2")).to_have_text("156.png")
    expect(shared.locator(".viewer img")).to_be_visible()
    expect(shared.locator(".viewer .box")).to_be_hidden()


def test_photos_are_added_and_removed_and_their_text_stays_text(writable, visit, tmp_path):
    page = visit(writable, "view=collection")
    bad = {"broken.png": b"not a photo", "huge.png": bytes(200_000)}
    type_in(page.get_by_label("Folder (optional)"), "/trips/")
    type_in(page.get_by_label("Caption (optional)"), MARKUP)
    files = [{"name": name, "mimeType": "image/png", "buffer": content} for name, content in bad.items()]
    add(page, *files, picture(tmp_path, f"{MARKUP}.png", 500))
    give_key(page, "write")
    broken, huge, added = (page.locator(".uploads li").nth(at) for at in range(3))
    expect(added).to_contain_text(f"trips/{MARKUP}.pngAdded")
    expect(broken.locator(".problem")).to_be_visible()
    expect(huge).to_contain_text("the limit is")
    expect(tiles(page).first).to_have_text(f"{MARKUP}.png")
    button(page, "View").click()
    expect(page.locator(".viewer dd").first).to_have_text(f"trips/{MARKUP}.png")
    page.get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("listbox")).to_have_text(MARKUP)
    assert page.locator("b, img[onerror]").count() == 0
    page.go_back()
    button(page, "Remove this photo").click()
    button(page, "Remove").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(tiles(page).filter(has_text="onerror")).to_have_count(0)
    assert not stored(writable, "trips/")


def test_pasted_pictures_and_files_of_one_name_are_all_kept(writable, visit, tmp_path):
    page = open_with_key(visit, writable, "alike")
    for seed in (501, 502):
        page.evaluate(PASTE, list(picture(tmp_path, "", seed)["buffer"]))
    add(page, picture(tmp_path, "cat.png", 503), picture(tmp_path, "cat.png", 504))
    expect(page.locator(".uploads").get_by_text("Added, with")).to_have_count(4)
    for seed, choice in {505: "Skip", 506: "Keep both"}.items():
        add(page, picture(tmp_path, "cat.png", seed))
        button(page.get_by_role("dialog", name="This name is taken"), choice).click()
    expect(page.locator(".uploads").get_by_text("Added, with")).to_have_count(5)
    names = [photo["image"].removeprefix("alike/") for photo in stored(writable, "alike/")]
    assert names == ["image.png", "image-2.png", "cat.png", "cat-2.png", "cat-3.png"]


def test_a_replaced_upload_loses_its_caption_and_captions_can_be_edited(writable, visit, tmp_path):
    page = open_with_key(visit, writable, "captioned")
    type_in(page.get_by_label("Caption (optional)"), "a red cat")
    add(page, picture(tmp_path, "one.png", 507))
    expect(page.get_by_text("Added, with")).to_be_visible()
    assert stored(writable, "captioned/")[0]["captions"] == ["a red cat"]
    add(page, picture(tmp_path, "one.png", 508))
    button(page, "Replace").click()
    expect(page.get_by_text("Replaced, with")).to_be_visible()
    assert [photo["captions"] for photo in stored(writable, "captioned/")] == [[]]

    button(page, "View").first.click()
    for opener, text, captions in [
        ("Add a caption", "a dog\n\nein Hund", ["a dog", "ein Hund"]),
        ("Edit the captions", "", []),
    ]:
        button(page, opener).click()
        type_in(page.get_by_label("One caption a line"), text)
        button(page, "Save").click()
        expect(page.locator(".captions a")).to_have_text(captions)
        assert stored(writable, "captioned/")[0]["captions"] == captions


def test_waiting_uploads_warn_of_a_reload_and_failed_ones_can_be_tried_again(writable, visit, tmp_path):
    page, held = open_with_key(visit, writable, "waiting"), []
    busy = {"status": 409, "json": {"error": {"code": "busy", "message": "Another writer is at work."}}}
    page.route("**/v1/photos", lambda route: route.fulfill(**busy) if held else held.append(route))
    add(page, *(picture(tmp_path, f"{seed}.png", seed) for seed in (509, 510, 511)))
    expect(page.locator(".uploads").get_by_text("Waiting", exact=True)).to_have_count(2)
    expect(button(page, "Try all that failed again")).to_be_hidden()
    with page.expect_event("dialog") as warning:
        page.evaluate("setTimeout(() => location.reload())")
    assert warning.value.type == "beforeunload"
    warning.value.dismiss()
    held[0].fulfill(**busy)
    expect(button(page, "Try again")).to_have_count(3)
    page.unroute_all()
    button(page, "Try again").first.click()
    expect(page.locator(".totals")).to_have_text("1 added, 2 failed")
    button(page, "Try all that failed again").click()
    expect(page.locator(".totals")).to_have_text("3 added")
    page.reload()  # No warning now, or this would not return.
    expect(tiles(page).first).to_have_text("511.png")


def test_a_removed_photo_stays_out_of_index_runs_until_it_is_asked_back(writable, detected_template, visit):
    from wordpatch import index

    def indexed_again():
        index(writable.get("/v1/info").json()["collection"], detected_template.parent / "photos")
        return bool(stored(writable, "77.png"))

    page = open_with_key(visit, writable, "")
    type_in(page.get_by_label("Search by name"), "77.png")
    expect(tiles(page)).to_have_count(1)
    tiles(page).first.click()
    button(page, "Remove this photo").click()
    button(page, "Remove").click()
    expect(tiles(page)).to_have_count(0)
    assert not indexed_again()
    page.get_by_text("1 removed photo").click()
    button(page, "Ask it back").click()
    expect(page.get_by_text(re.compile("removed photo"))).to_be_hidden()
    assert indexed_again()
    poll_now(page)
    expect(tiles(page)).to_have_text(["77.png"])


def test_two_tabs_keep_each_others_captions(writable, visit, tmp_path):
    photo = upload(writable, tmp_path, "tabs.png", 520, "a cat", "a slip")
    first, second = (open_with_key(visit, writable, "") for _ in range(2))
    for page, text in {first: "a cat\nfrom the first", second: "a cat\na slip\nfrom the second"}.items():
        follow(page, f"view=collection&patch={photo['patch_ids'][0]}")
        button(page, "Edit the captions").click()
        type_in(page.get_by_label("One caption a line"), text)
    for page in (first, second):
        button(page, "Save").click()
        expect(page.get_by_label("One caption a line")).to_have_count(0)
    expect(second.get_by_text("Both changes are kept")).to_be_visible()
    assert stored(writable, "tabs.png")[0]["captions"] == ["a cat", "from the second", "from the first"]

    button(second, "Edit the captions").click()
    upload(writable, tmp_path, "tabs.png", 521, "another photo")
    type_in(second.get_by_label("One caption a line"), "of the old photo")
    button(second, "Save").click()
    expect(second.get_by_role("dialog", name="Captions")).to_contain_text("has been replaced")
    expect(second.get_by_label("One caption a line")).to_have_value("of the old photo")
    assert stored(writable, "tabs.png")[0]["captions"] == ["another photo"]
