"""Probabilities, marks, and downloading the set."""

import csv
import json
import zipfile

from tests.datasets.world import publish_calibration
from tests.page.actions import (
    CAT,
    PHONE,
    button,
    caption_field,
    downloaded,
    expect,
    expect_open,
    expect_patches,
    expect_top,
    follow,
    link,
    search,
    tiles,
    type_in,
)
from tests.serving import serving
from tests.tiny_sam import RedSegmenter


def ranked_around(client, held, **marks):
    """The server's new ranking, with the `held` patches at their positions."""
    ids = {patch["id"] for patch in held.values()}
    hits = [hit for hit in search(client, "a red cat", "cat", **marks) if hit["id"] not in ids]
    for position, patch in sorted(held.items()):
        hits.insert(position, patch)
    return hits


def test_probabilities_are_shown_and_unlikely_hits_set_apart(calibrated, visit):
    page, patches = visit(calibrated, CAT), search(calibrated, "a red cat", "cat")
    expect(tiles(page).locator(".figure")).to_have_text([f"{int(100 * hit['probability'])}%" for hit in patches])
    expect(page.locator(".status:visible")).to_contain_text("12 likely")
    expect(page.locator(".divider")).to_contain_text("Unlikely")
    expect(page.locator(".divider ~ .tile")).to_have_count(18)
    tiles(page).nth(5).click()
    expect(page.locator(".likelihood")).to_contain_text(f": {int(100 * patches[5]['probability'])}%")
    button(page, "Close").click()
    button(page, "Filters").click()
    page.get_by_role("slider", name="Least probability").fill("0.5")
    expect_patches(page, patches[:12])
    expect(page.locator(".divider")).to_have_count(0)
    follow(page, f"{CAT}&shown=5")
    expect(page.locator(".status:visible")).to_contain_text("all likely")  # Not "5", which would read as the total.


def test_the_page_says_when_the_evidence_is_weak(trained, visit):
    publish_calibration(trained, {"slope": 1e-6, "intercept": -0.8})
    with serving(trained) as client:
        expect(visit(client, CAT).locator(".divider:first-child")).to_contain_text("The evidence is weak")


def test_the_page_says_when_nothing_is_likely(calibrated, visit):
    page = visit(calibrated, f"{CAT}&label=bus&min_probability=0.5")
    expect(page.get_by_text("Nothing reaches a probability of 50%")).to_be_visible()
    button(page, "Show the nearest anyway").click()
    expect(page.locator(".divider:first-child")).to_contain_text(
        "Nothing within these filters is likely to match “cat” in this caption."
    )
    expect(page.locator(".tile.unlikely")).to_have_count(30)


def test_a_probe_without_calibration_says_so_and_shows_scores(api, visit):
    page, patch = visit(api, CAT), search(api, "a red cat", "cat")[0]
    expect(page.get_by_text("This probe is not calibrated")).to_be_visible()
    expect(tiles(page).first.locator(".figure")).to_have_text(f"{patch['score']:.2f}")
    expect(page.locator(".divider")).to_have_count(0)


def test_marks_by_key_rank_again_around_the_marked_tiles_and_travel_in_the_link(calibrated, visit):
    page, patches = visit(calibrated, CAT, reduced_motion="no-preference"), search(calibrated, "a red cat", "cat")
    tile = page.locator(f'.tile[data-patch="{patches[25]["id"]}"]')
    tile.focus()
    top = tile.bounding_box()["y"]
    page.keyboard.press("y")
    marks = {"right": [patches[25]["id"]]}
    ranked = ranked_around(calibrated, {25: patches[25]}, **marks)
    assert [hit["id"] for hit in ranked] != [hit["id"] for hit in patches]
    expect_patches(page, ranked)
    expect(tile).to_be_focused()
    expect_top(tile, top)

    for key in ("ArrowLeft", "n"):
        page.keyboard.press(key)
    marks["wrong"] = [ranked[24]["id"]]
    ranked = ranked_around(calibrated, {24: ranked[24], 25: ranked[25]}, **marks)
    for shown in (page, visit(calibrated, link(page))):
        expect_patches(shown, ranked)
        expect(button(tiles(shown).nth(24), "Mark wrong")).to_have_attribute("aria-pressed", "true")
        expect(button(tiles(shown).nth(25), "Mark right")).to_have_attribute("aria-pressed", "true")

    type_in(caption_field(page), "a blue dog")  # Marks belong to their caption, and come back with it.
    expect_patches(page, search(calibrated, "a blue dog", "dog"))
    page.go_back()
    expect_patches(page, ranked)
    button(page, "Clear the marks").click()
    expect_patches(page, patches)


def test_marks_by_tap_and_in_the_viewer(calibrated, visit):
    page, patches = visit(calibrated, CAT, **PHONE), search(calibrated, "a red cat", "cat")
    button(tiles(page).nth(1), "Mark wrong").tap()
    ranked = ranked_around(calibrated, {1: patches[1]}, wrong=[patches[1]["id"]])
    expect_patches(page, ranked)
    tiles(page).nth(2).tap(position={"x": 40, "y": 10})
    button(page.get_by_role("dialog"), "Mark right").tap()
    ranked = ranked_around(calibrated, {1: ranked[1], 2: ranked[2]}, wrong=[ranked[1]["id"]], right=[ranked[2]["id"]])
    expect_patches(page, ranked)
    button(page, "Next →").tap()
    expect_open(page, ranked[3])
    button(page, "Close").tap()
    expect(button(page, "Clear the marks")).to_contain_text("2 marks")
    button(tiles(page).nth(1), "Mark wrong").tap()
    expect(button(page, "Clear the marks")).to_contain_text("1 mark")

    button(page, "Clear the marks").tap()
    follow(page, f"{CAT}&right=999999&wrong={patches[0]['id']}")  # The first is of a photo that has gone.
    expect(tiles(page).first).to_have_attribute("data-verdict", "")
    expect(page.locator('[data-verdict="wrong"]')).to_have_attribute("data-patch", str(patches[0]["id"]))


def test_a_link_carries_its_marks_only_to_their_own_collection(calibrated, visit):
    page = visit(calibrated, CAT)
    button(tiles(page).first, "Mark wrong").click()
    own = f"of={calibrated.get('/v1/info').json()['collection_id'][:8]}"
    link = page.evaluate("location.hash.slice(1)")
    assert own in link
    button(page, "Clear the marks").click()  # Or the browser would know them without the link.
    other = visit(calibrated, f"{link.replace(own, 'of=0000')}&patch=0")
    expect(other.get_by_text("from another collection")).to_be_visible()
    expect(tiles(other).first).to_be_visible()
    assert not any(name in other.evaluate("location.hash") for name in ("wrong=", "patch=", "of="))


def test_the_set_is_downloaded_and_marks_override_the_probability(calibrated, visit, monkeypatch):
    patches = search(calibrated, "a red cat", "cat")
    marks = {"right": [patches[29]["id"]], "wrong": [patches[0]["id"]]}
    likely = {hit["id"] for hit in search(calibrated, "a red cat", "cat", k=1000, min_probability=0.5, **marks)}
    assert patches[29]["id"] in likely
    assert patches[0]["id"] not in likely
    page = visit(calibrated, f"{CAT}&right={patches[29]['id']}&wrong={patches[0]['id']}")
    expect(tiles(page).first).to_be_visible()

    def download(format, outlines=False):
        button(page, "Download").click()
        dialog = page.get_by_role("dialog")
        expect(dialog).to_contain_text(f"{len(likely)} patches in")
        type_in(dialog.get_by_label("Class name"), "red cat")
        dialog.get_by_label("Format").select_option(format)
        if outlines:
            dialog.get_by_label("Outlines").check()
        return downloaded(page, button(dialog, "Download")).path()

    coco = json.loads(download("coco").read_text())
    assert ([category["name"] for category in coco["categories"]], len(coco["annotations"])) == (
        ["red cat"],
        len(likely),
    )
    rows = csv.DictReader(download("csv").read_text("utf-8-sig").splitlines())
    assert {int(row["patch_id"]) for row in rows} == likely
    assert any(name.endswith(".yaml") for name in zipfile.ZipFile(download("yolo")).namelist())
    assert sum(name.endswith(".jpg") for name in zipfile.ZipFile(download("crops")).namelist()) == len(likely)
    monkeypatch.setattr("service.datasets.outlining.load_segmenter", lambda device: RedSegmenter())
    outlined = json.loads(download("coco", outlines=True).read_text())["annotations"]
    assert {each["patch_id"] for each in outlined if each["segmentation"]} == likely
