"""The main paths once in Firefox."""

import shutil

import pytest

from tests.page.actions import search
from tests.page.firefox import running
from tests.tiny import draw_photo
from tests.waiting import eventually


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("Firefox is not on PATH")
    with running(program, tmp_path_factory.mktemp("firefox")) as opened:
        yield opened


def expect_patches(tab, patches):
    eventually(lambda: tab.read(".grid .tile", "Number(one.dataset.patch)"), [patch["id"] for patch in patches])


def tile(patch):
    return f'.tile[data-patch="{patch["id"]}"]'


def test_searching_paging_viewing_and_marking(calibrated, tab):
    caption = "a dog near a red cat"
    patches = search(calibrated, caption, "cat", k=60)
    tab.open(calibrated.base_url)
    tab.click("input.caption")
    tab.press(*caption)
    tab.click("[role=option]", "cat")
    expect_patches(tab, patches[:30])
    tab.click("button", "Show more")
    expect_patches(tab, patches)
    tab.click(tile(patches[40]))
    tab.element(".viewer .box")
    place = tab.evaluate("scrollY")
    assert place > 0
    tab.reload()
    eventually(lambda: tab.evaluate("scrollY"), place)

    tab.press("ArrowRight")
    eventually(lambda: tab.read(".viewer dd:last-of-type", "one.textContent"), [patches[41]["checked_id"]])
    tab.click("a", "More like this")
    expect_patches(tab, calibrated.get(f"/v1/patches/{patches[41]['id']}/similar?k=30").json()["patches"])
    tab.element(".grid img")
    tab.evaluate("history.back()")
    expect_patches(tab, patches)
    tab.press("Escape")
    eventually(lambda: tab.evaluate("Number(document.activeElement.dataset.patch)"), patches[41]["id"])
    tab.press("y")
    ranked = search(calibrated, caption, "cat", k=60, right=[patches[41]["id"]])
    expect_patches(tab, [*ranked[1:42], ranked[0], *ranked[42:]])
    tab.click("button", "1 mark")
    tab.click("button", "Compare")
    tab.element(".summary", "Found by both captions: 60 of 60")
    assert not tab.errors


def test_uploading_searching_by_photo_and_evaluating(writable, tab, tmp_path):
    photo = draw_photo(tmp_path / "firefox.png", 600, (200, 100))
    tab.open(f"{writable.base_url}#view=collection")
    tab.choose_file(photo)
    tab.element("input[type=password]")
    tab.press(*"write", "Enter")
    tab.element(".tile:first-child", "firefox.png")

    tab.click("nav a", "By photo")
    tab.element("h1", "Search with a photo")
    tab.choose_file(photo)
    tab.drag(".drawable", (-100, -50), (100, 50))
    box = tab.read(".edges input", "one.value")
    assert int(box[0]) < 100 < int(box[2])
    found = writable.post("/v1/search/photo", files={"photo": photo.read_bytes()}, data={"k": 30, "box": ",".join(box)})
    expect_patches(tab, found.json()["patches"])

    tab.click("nav a", "Evaluations")
    tab.click("button", "Start an evaluation")
    tab.element("table", "IR@k")
    assert not tab.errors


def test_drawing_a_box_and_finishing_a_photo(untaught, tab):
    untaught.post("/v1/concepts", json={"concepts": [{"name": "cat"}]}).raise_for_status()
    tab.open(f"{untaught.base_url}/#view=concepts&set=cat")
    tab.element(".sheet img")
    tab.drag(".sheet", (-40, -30), (40, 30))
    tab.element(".crop[data-kind=right]")
    tab.click("button", "Finish with")
    eventually(lambda: tab.read(".tally", "one.textContent"), ["1 of 160 photos finished"])
    assert not tab.errors
