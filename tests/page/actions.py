"""What the page's tests do and look for."""

import pytest

from tests.tiny import draw_photo

expect = pytest.importorskip("playwright.sync_api").expect

CAT = "caption=a+red+cat&word=cat"
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True}
_LOSE_ANSWER = """([pattern, times]) => {
    const send = fetch;
    window.fetch = async (path, options) => {
        const answer = await send(path, options);
        if (new RegExp(pattern).test(`${options?.method} ${path}`) && times-- > 0) throw new TypeError("Lost");
        return answer;
    };
}"""


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def word(page, text):
    return page.get_by_role("listbox").get_by_role("option", name=text, exact=True)


def caption_field(page):
    return page.get_by_role("textbox", name="Caption", exact=True)


def type_in(field, text):
    """Key by key, over whatever the field holds. `fill` is for what a user pastes, or sets with a slider."""
    field.select_text()
    field.press_sequentially(text) if text else field.press("Backspace")


def typed_search(page, caption="a red [cat]"):
    """Gives the page once the hits of the whole caption have come."""
    type_in(caption_field(page), caption)
    expect_word(page, caption.partition("[")[2].partition("]")[0])
    expect(page.locator(".results:visible:not([aria-busy]) .tile")).to_have_count(30)
    return page


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def lose_answer(page, pattern, times=1):
    """The server gets the request and does the work, but its answer never arrives."""
    page.evaluate(_LOSE_ANSWER, [pattern, times])


def tiles(page):
    return page.locator(".grid .tile:visible")


def search(client, caption, word=None, **fields):
    query = {"caption": caption, "word": word, "k": 30, **fields}
    return client.post("/v1/search", json=query).raise_for_status().json()["patches"]


def expect_patches(place, patches):
    """Exactly these, in this order."""
    assert patches
    ids = (patch["id"] for patch in patches)
    in_order = ", ".join(f'[data-patch="{id}"]:nth-child({at} of .tile)' for at, id in enumerate(ids, 1))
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
    type_in(page.get_by_label("Key", exact=True), key)
    page.keyboard.press("Enter")


def link(page):
    """The fragment of the page's address."""
    return page.evaluate("location.hash.slice(1)")


def follow(page, fragment):
    """Go there without a reload, as by a link in the page."""
    page.evaluate("fragment => { location.hash = fragment }", fragment)


def poll_now(page):
    """A page that comes into sight asks the server at once, which spares the wait for its next poll."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def expect_open(page, patch):
    expect(page.locator(".viewer dd").last).to_have_text(patch["checked_id"])


def expect_top(tile, top):
    """The tile comes to rest this far from the top of the window."""
    for _ in range(300):
        if abs(tile.bounding_box()["y"] - top) <= 1:
            return
        tile.page.wait_for_timeout(50)
    raise AssertionError(f"The tile is at {tile.bounding_box()['y']}, not at {top}.")


def picture(tmp_path, name, seed):
    """A file for `set_input_files`."""
    return {"name": name, "mimeType": "image/png", "buffer": draw_photo(tmp_path / f"{seed}.png", seed).read_bytes()}


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value


def open_with_key(visit, client, folder):
    page = visit(client, "view=collection")
    button(page, "API key").click()
    give_key(page, "write")
    expect(page.get_by_role("dialog")).to_have_count(0)  # Until the key is checked, typing goes to the dialog.
    type_in(page.get_by_label("Folder (optional)"), folder)
    return page


def add(page, *files):
    page.get_by_label("Add photos").set_input_files(files)


def stored(client, name):
    return client.get("/v1/photos", params={"name": name}).json()["photos"]


def upload(client, tmp_path, name, seed, *captions):
    files = {"photo": picture(tmp_path, name, seed)["buffer"]}
    return (
        client.post("/v1/photos", files=files, data={"name": name, "caption": list(captions)}).raise_for_status().json()
    )
