"""What the page's tests do and look for."""

import pytest

expect = pytest.importorskip("playwright.sync_api").expect


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def word(page, text):
    return page.get_by_role("listbox").get_by_role("option", name=text, exact=True)


def caption_field(page):
    return page.get_by_role("textbox", name="Caption", exact=True)


def tiles(page):
    return page.locator(".grid .tile:visible")


def search(client, caption, word=None, **fields):
    query = {"caption": caption, "word": word, "k": 30, **fields}
    return client.post("/v1/search", json=query).raise_for_status().json()["patches"]


def expect_patches(place, patches):
    """Exactly these, in this order."""
    assert patches
    in_order = ", ".join(f'[data-patch="{patch["id"]}"]:nth-child({at})' for at, patch in enumerate(patches, 1))
    expect(tiles(place).and_(place.locator(in_order))).to_have_count(len(patches))
    expect(tiles(place)).to_have_count(len(patches))


def expect_word(page, text):
    expect(page.locator(".results:visible q").first).to_have_text(text)


def drag(page, element, start, stop):
    """Between two points, given as shares of the element's width and height."""
    area = element.bounding_box()
    points = [(area["x"] + x * area["width"], area["y"] + y * area["height"]) for x, y in (start, stop)]
    page.mouse.move(*points[0])
    page.mouse.down()
    page.mouse.move(*points[1], steps=3)
    page.mouse.up()


def give_key(page, key):
    page.get_by_label("Key", exact=True).fill(key)
    page.keyboard.press("Enter")
