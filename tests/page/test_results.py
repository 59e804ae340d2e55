"""Paging, the user's place, filters, and two captions side by side."""

from dataclasses import replace

import numpy as np
import pytest

from store import Collection, Photo
from tests import tiny
from tests.page.actions import (
    CAT,
    PHONE,
    button,
    expect,
    expect_patches,
    expect_top,
    follow,
    link,
    search,
    tiles,
    type_in,
    typed_search,
)
from tests.serving import serving


@pytest.fixture(scope="module")
def approximate(trained_template, copy_of):
    """10,000 more patches on an inverted index, in 125 folders, with dates and a label that has an abbreviation."""
    from probe.published import load_published
    from store.index import publish
    from store.index.faiss import tuning

    boxes = np.array([[9 * x, 12 * y, 9 * x + 8, 12 * y + 11] for x in range(10) for y in range(4)], np.float32)

    def entry(number):
        path = f"{'odd' if number % 2 else 'even'}/album {number // 2}/{number}.png"
        photo = Photo("photos", path, 96, 64, "day/1.png", taken=f"{2020 + number % 5}-07-01T12:00:00")
        regions = tiny.random_regions(1000 + number, len(boxes))
        return photo, replace(regions, boxes=boxes, labels=("television", *regions.labels[1:]))

    directory = copy_of(trained_template)
    with (
        pytest.MonkeyPatch.context() as patch,
        Collection(directory) as collection,
        collection.writer("test") as writer,
    ):
        patch.setattr(tuning, "FLAT_ROWS", 1000)
        writer.put([entry(number) for number in range(250)])
        publish(writer, load_published(collection), "cpu")
    with serving(directory) as client:
        yield client


@pytest.mark.parametrize("index", ["api", "approximate"])
def test_a_link_and_back_show_the_same_patches_at_the_same_place(request, visit, index):
    client = request.getfixturevalue(index)
    page, patches = visit(client, CAT), search(client, "a red cat", "cat", k=90)
    for shown in (60, 90):
        button(page, "Show more").click()
        expect_patches(page, patches[:shown])
    expect(page.locator(".status:visible").filter(has_text="approximate")).to_have_count(int(index == "approximate"))
    tile = tiles(page).nth(70)
    tile.evaluate("tile => scrollBy(0, tile.getBoundingClientRect().top - 300)")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    button(page, "Copy link").click()
    shared = visit(client, page.evaluate("navigator.clipboard.readText()").partition("#")[2])
    expect_patches(shared, patches)
    expect_top(tiles(shared).nth(70), 300)

    tile.click()
    page.locator(".captions a").first.click()
    expect(tiles(page)).to_have_count(30)
    assert page.evaluate("scrollY") == 0
    page.go_back()
    button(page, "Close").click()
    expect_patches(page, patches)
    expect_top(tile, 300)


def test_each_view_is_found_as_it_was_left(api, visit):
    page = visit(api, f"{CAT}&shown=60")
    expect(tiles(page)).to_have_count(60)
    page.get_by_role("link", name="Collection").click()
    expect(tiles(page)).to_have_count(40)
    page.get_by_role("link", name="Search").click()
    expect_patches(page, search(api, "a red cat", "cat", k=60))


def test_filters_context_and_paging_reach_the_server_and_the_link(api, visit):
    page = visit(api, f"{CAT}&shown=60")
    button(page, "Filters").click()
    for label in ("cat", "dog"):
        type_in(page.get_by_label("Label"), label)
        page.keyboard.press("Enter")
    page.get_by_role("combobox", name="Folder").select_option("day")
    page.get_by_role("combobox", name="Patches per photo").select_option("1")
    page.get_by_label("Least confidence").fill("0.3")
    page.get_by_label("Context of the caption").fill("2")
    where = {"labels": ["cat", "dog"], "folder": "day", "min_confidence": 0.3}
    patches = search(api, "a red cat", "cat", k=60, filter=where, per_photo=1, context=2)
    expect_patches(page, patches[:30])
    shared = visit(api, link(page))
    button(shared, "Show more").click()
    expect_patches(shared, patches)


def test_folders_and_dates_filter_an_approximate_index(approximate, visit):
    page = visit(approximate, CAT)
    button(page, "Filters").click()
    expect(page.locator("#folder-suggestions option")).to_have_count(254)
    folder = page.get_by_role("combobox", name="Folder")
    type_in(folder, "album 124")
    expect(page.locator("#folder-suggestions option")).to_have_text(["even/album 124", "odd/album 124"])
    type_in(folder, "odd")
    page.keyboard.press("Enter")
    button(page, "Show more").click()
    expect_patches(page, search(approximate, "a red cat", "cat", k=60, filter={"folder": "odd"}))

    page.get_by_label("Taken from").press_sequentially("07012021")
    page.get_by_label("Taken until").press_sequentially("07012022")
    where = {"folder": "odd", "taken_from": "2021-07-01", "taken_to": "2022-07-01"}
    patches = search(approximate, "a red cat", "cat", filter=where)
    assert {patch["taken"][:4] for patch in patches} == {"2021", "2022"}
    expect_patches(page, patches)
    page.get_by_label("Exact search").check()
    expect_patches(page, search(approximate, "a red cat", "cat", filter=where, exact=True))
    expect(page.locator(".status:visible")).not_to_contain_text("approximate")
    tiles(page).first.click()
    expect(page.get_by_role("dialog")).to_contain_text("Taken Jul 1, 202")
    button(page, "Close").click()
    type_in(folder, "night")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The date filter left out 40 photos without a date.")).to_be_visible()


def test_a_label_that_no_patch_has_gets_an_offer(approximate, visit):
    page = visit(approximate, CAT)
    button(page, "Filters").click()
    for typed, label in {"dogs": "dog", "tv": "television"}.items():
        type_in(page.get_by_label("Label"), typed)
        page.keyboard.press("Enter")
        expect(page.get_by_text(f"No patch has the label “{typed}”")).to_be_visible()
        button(page, label).click()
        expect_patches(page, search(approximate, "a red cat", "cat", filter={"labels": [label]}))
        expect(page.get_by_text("No patch has the label")).to_be_hidden()
        button(page, f"Remove the filter {label}").click()
    follow(page, f"{CAT}&label=unicorn")
    button(page, "Clear the filters").click()
    expect_patches(page, search(approximate, "a red cat", "cat"))


def test_two_captions_side_by_side(api, visit):
    page = visit(api, CAT)
    button(page, "Compare").click()
    type_in(page.get_by_role("textbox", name="Second caption"), "a blue cat")
    red, blue = search(api, "a red cat", "cat"), search(api, "a blue cat", "cat")
    left, right = page.locator(".search .results").all()
    expect_patches(left, red)
    expect_patches(right, blue)
    both = len({patch["id"] for patch in red} & {patch["id"] for patch in blue})
    assert both < 30
    expect(page.get_by_text(f"Found by both captions: {both} of 30")).to_be_visible()
    expect(right.get_by_text("only here")).to_have_count(30 - both)
    before = [patch["id"] for patch in red]
    rank, patch = next((rank, patch) for rank, patch in enumerate(blue) if patch["id"] in before[rank + 1 :])
    expect(right.locator(".note").nth(rank)).to_have_text(f"↑ {before.index(patch['id']) - rank}")
    assert tiles(left).first.bounding_box()["y"] == tiles(right).first.bounding_box()["y"]

    button(page, "Compare").click()
    expect_patches(page, red)
    expect(page.get_by_text("only here")).to_have_count(0)
    button(page, "Compare").click()
    expect(page.get_by_role("textbox", name="Second caption")).to_have_value("a blue cat")
    expect_patches(right, blue)


def test_a_caption_compared_with_itself_shows_no_differences_after_show_more(api, visit):
    page = visit(api, CAT)
    button(page, "Compare").click()
    expect(page.get_by_text("Found by both captions: 30 of 30")).to_be_visible()
    button(page, "Show more").first.click()
    expect(page.get_by_text("Found by both captions: 60 of 60")).to_be_visible()
    expect(page.locator(".note:not(:empty)")).to_have_count(0)


def test_on_a_phone_both_columns_are_named_and_no_badge_covers_a_picture(api, visit):
    page = visit(api, f"{CAT}&compare=true&caption2=a+blue+dog", **PHONE)
    expect(page.locator(".search .results").get_by_role("heading")).to_have_text(["a red cat", "a blue dog"])
    tile = tiles(page).filter(has_text="only here").first
    frame, badge = tile.locator(".frame").bounding_box(), tile.locator(".note").bounding_box()
    assert badge["y"] >= frame["y"] + frame["height"]


def test_columns_of_different_lengths_are_compared_whole(calibrated, visit):
    hits = search(calibrated, "a red cat", "cat")[:7]
    page = typed_search(visit(calibrated))
    answer = calibrated.post("/v1/search", json={"caption": "a red cat", "word": "cat"}).json() | {"next_offset": None}
    found = {"a red cat": hits, "a big cat": hits[3:4]}
    page.route(
        "**/v1/search",
        lambda route: route.fulfill(json=answer | {"patches": found.get(route.request.post_data_json["caption"], [])}),
    )
    button(page, "Filters").click()
    page.get_by_role("slider", name="Least probability").press("PageUp")
    expect(tiles(page)).to_have_count(7)
    button(page, "Compare").click()
    second = page.get_by_role("textbox", name="Second caption")
    type_in(second, "a big cat")
    expect(page.locator(".summary")).to_contain_text("1 of 7 on the left, and 1 of 1 on the right")
    expect(page.locator(".note")).to_have_text([*["only here"] * 3, "", *["only here"] * 3, "↑ 3"])
    type_in(second, "a shy cat")
    expect(page.locator(".note")).to_have_text(["only here"] * 7)
    expect(page.locator(".summary")).to_have_text("Found by both captions: none.")
