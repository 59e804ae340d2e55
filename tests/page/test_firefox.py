"""The main paths once in Firefox, which Playwright drives through WebDriver BiDi."""

import shutil

import pytest

from tests.page.actions import (
    button,
    caption_field,
    drag,
    expect,
    expect_open,
    expect_patches,
    expect_top,
    give_key,
    search,
    tiles,
    word,
)
from tests.tiny import draw_photo

# Besides Playwright's own. With no names resolved, only the server's address can be reached.
QUIET = {"network.dns.disabled": True, "network.captive-portal-service.enabled": False, "dom.push.enabled": False}


@pytest.fixture(scope="module")
def browser(playwright):
    found = shutil.which("firefox-esr") or shutil.which("firefox")
    if not found:
        pytest.skip("Firefox is not on PATH")
    with playwright.firefox.launch(channel="moz-firefox", executable_path=found, firefox_user_prefs=QUIET) as firefox:
        yield firefox


def test_searching_paging_marking_and_viewing(calibrated, visit):
    page, caption = visit(calibrated, thumbnails=True), "a dog near a red cat"
    caption_field(page).fill(caption)
    word(page, "cat").click()
    button(page, "Show more").click()
    patches = search(calibrated, caption, "cat", k=60)
    expect_patches(page, patches)
    tiles(page).nth(40).click()
    button(page, "Next →").click()
    expect_open(page, patches[41])
    expect(page.locator(".viewer .box")).to_be_visible()
    page.keyboard.press("Escape")
    expect(tiles(page).nth(41)).to_be_focused()
    page.keyboard.press("y")
    expect(tiles(page).nth(41)).to_have_attribute("data-verdict", "right")
    button(page, "Clear the marks").click()
    expect_patches(page, patches)
    tiles(page).nth(40).click()
    top = tiles(page).nth(40).bounding_box()["y"]
    page.reload()
    expect_top(tiles(page).nth(40), top)
    page.get_by_role("link", name="More like this").click()
    expect_patches(page, calibrated.get(f"/v1/patches/{patches[40]['id']}/similar?k=30").json()["patches"])
    expect(tiles(page).first.locator("img")).to_be_visible()
    page.get_by_role("link", name="Back to").click()
    button(page, "Compare").click()
    expect(page.get_by_text("Found by both captions: 60 of 60")).to_be_visible()


def test_uploading_searching_by_photo_and_evaluating(writable, visit, tmp_path):
    page, photo = visit(writable, "view=collection"), draw_photo(tmp_path / "firefox.png", 600, (200, 100))
    page.get_by_label("Add photos").set_input_files(photo)
    give_key(page, "write")
    expect(tiles(page).first).to_have_text("firefox.png")
    page.get_by_role("link", name="By photo").click()
    page.get_by_label("Choose a photo").set_input_files(photo)
    drag(page, page.locator(".drawable"), (0.2, 0.2), (0.8, 0.8))
    fields = {"k": 30, "box": "40,20,160,80"}
    expect_patches(
        page, writable.post("/v1/search/photo", files={"photo": photo.read_bytes()}, data=fields).json()["patches"]
    )
    page.get_by_role("link", name="Evaluations").click()
    button(page, "Start an evaluation").click()
    expect(page.get_by_role("table")).to_be_visible()
