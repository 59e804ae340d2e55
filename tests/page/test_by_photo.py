"""Searching with a photo and a box."""

import io

import pytest
from PIL import Image

from tests import tiny
from tests.page.actions import PHONE, drag, expect, expect_patches, tiles

EDGES = ("Left", "Top", "Right", "Bottom")


def turned(tmp_path, kind):
    """Stored 200 x 100, and shown 100 x 200."""
    exif, content = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    Image.open(tiny.draw_photo(tmp_path / "flat.png", 7, (200, 100))).save(content, kind, exif=exif)
    return {"name": f"turned.{kind}", "mimeType": f"image/{kind}", "buffer": content.getvalue()}


def answer(client, photo, box=None):
    fields = {"k": 30} | ({"box": ",".join(map(str, box))} if box else {})
    return client.post("/v1/search/photo", files={"photo": photo["buffer"]}, data=fields).raise_for_status().json()


def choose(page, photo):
    page.get_by_label("Choose a photo").set_input_files(photo)


def type_edges(page, box):
    page.get_by_label("Left", exact=True).focus()
    for value in box:
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.type(str(value))
        page.keyboard.press("Tab")


def expect_edges(page, box):
    for edge, value in zip(EDGES, box, strict=True):
        expect(page.get_by_label(edge, exact=True)).to_have_value(str(value))


@pytest.mark.parametrize("kind", ["jpeg", "webp"])
def test_a_box_is_used_as_given_in_the_upright_photo(writable, visit, tmp_path, kind):
    page, photo = visit(writable, "view=photo"), turned(tmp_path, kind)
    choose(page, photo)
    expect_patches(page, answer(writable, photo)["patches"])
    drag(page, page.locator(".drawable"), (0.4, 0.3), (0.1, 0.1))
    expect_edges(page, [10, 20, 40, 60])
    type_edges(page, [50, 120, 90, 190])  # On the way, Left passes Right and Top passes Bottom.
    expect_edges(page, [50, 120, 90, 190])
    expect_patches(page, answer(writable, photo, [50, 120, 90, 190])["patches"])
    expect(page.get_by_role("alert")).to_have_count(0)
    type_edges(page, [95, -5])
    expect(page.get_by_role("alert")).to_have_text("Left must be less than Right.")
    expect_edges(page, [95, 0, 90, 190])


def test_a_loose_box_finds_the_thing_inside_and_shows_which(writable, visit, tmp_path):
    page, photo = visit(writable, "view=photo"), turned(tmp_path, "png")
    thing = answer(writable, photo)["region"]
    x1, y1, x2, y2 = thing["box"]
    across, down = (x2 - x1) / 8, (y2 - y1) / 8
    loose = [
        round(side) for side in (max(x1 - across, 0), max(y1 - down, 0), min(x2 + across, 100), min(y2 + down, 200))
    ]
    choose(page, photo)
    type_edges(page, loose)
    expect_patches(page, answer(writable, photo, loose)["patches"])
    expect(page.locator(".used")).to_have_text(f"The search used the dashed region ({thing['label']}).")
    frame, region = page.locator(".drawable").bounding_box(), page.locator(".region").bounding_box()
    left, top = region["x"] - frame["x"], region["y"] - frame["y"]
    drawn = [side * 100 / frame["width"] for side in (left, top, left + region["width"], top + region["height"])]
    assert drawn == pytest.approx(thing["box"], abs=0.5)


def test_a_phone_shows_that_results_have_arrived(writable, visit, tmp_path):
    page = visit(writable, "view=photo", **PHONE)
    choose(page, turned(tmp_path, "tiff"))  # Which only the server can show.
    expect(page.locator(".drawable img")).to_have_js_property("naturalHeight", 200)
    arrived = page.get_by_role("button", name="See 30 patches")
    expect(arrived).to_be_in_viewport()
    expect(tiles(page).first).not_to_be_in_viewport()
    arrived.tap()
    expect(tiles(page).first).to_be_in_viewport()
