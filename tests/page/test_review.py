"""Finishing a data set photo by photo, alone and with others."""

import json

import pytest

from tests.page.actions import PHONE, button, downloaded, drag, expect, give_key, lose_answer, poll_now, press, search

CLASSES = [{"name": "moggy", "caption": "a [cat]"}, {"name": "pooch", "caption": "a [dog]"}]


@pytest.fixture
def pets(untaught):
    untaught.post("/v1/concepts", json={"set": "pets", "concepts": CLASSES}).raise_for_status()
    return untaught


@pytest.fixture(scope="module")
def photo(teachable):
    """One with a cat and a dog: its `first` proposal, its `second`, and a `link` to it."""
    dogs = {hit["image"] for hit in search(teachable, "a [dog]", k=500, min_probability=0.5)}
    cat = next(hit for hit in search(teachable, "a [cat]", min_probability=0.5) if hit["image"] in dogs)
    asked = {"set": "pets", "concepts": CLASSES, "photo": {"patch_id": cat["id"]}, "min_probability": 0.2}
    seen = teachable.post("/v1/review/photo", json=asked).json()
    first, second = seen["proposals"]
    return seen | {"first": first, "second": second, "link": f"view=concepts&set=pets&photo={seen['photo_id']}"}


def stored(client, photo):
    """Whether it is finished, and its judgements."""
    seen = client.post("/v1/review/photo", json={"set": "pets", "photo": {"patch_id": photo["photo_id"]}}).json()
    return seen["done"], {(each["name"], tuple(each["box"]), each["right"]) for each in seen["boxes"]}


def verdict(proposal, right=True, name=None):
    return name or proposal["name"], tuple(proposal["box"]), right


def expect_boxes(page, *kinds):
    expect(page.locator(".crop")).to_have_count(len(kinds))
    for crop, kind in zip(page.locator(".crop").all(), kinds, strict=True):
        expect(crop).to_have_attribute("data-kind", kind)


def expect_stored(page):
    expect(page.locator(".kept")).to_have_text("Stored")


def test_a_photo_is_corrected_finished_and_exported_by_keys_alone(pets, photo, visit):
    page, first, second = visit(pets, photo["link"], key="write"), photo["first"], photo["second"]
    other = next(each["name"] for each in CLASSES if each["name"] != first["name"])
    expect_boxes(page, "likely", "likely")
    press(page, "ArrowRight", "c")
    page.keyboard.type(f"{other[:2]}\n")
    expect_boxes(page, "right", "likely")
    press(page, "n")
    expect_stored(page)
    assert stored(pets, photo) == (False, {verdict(first, name=other), verdict(second, right=False)})

    press(page, "u", "Control+z")
    expect_boxes(page, "likely", "likely")
    press(page, "e", "e", "Shift+ArrowLeft", "b", "ArrowUp", "2")
    expect_boxes(page, "right", "right", "likely")
    press(page, "Enter")
    expect(page.locator(".tally")).to_have_text("1 of 160 photos finished")
    expect(page.locator(".photo-name")).not_to_have_text(photo["image"])
    expect_stored(page)
    done, boxes = stored(pets, photo)
    drawn, narrowed = sorted(boxes - {verdict(second)}, key=lambda each: each[1][:2] == tuple(first["box"][:2]))
    assert (done, len(boxes), drawn[0], narrowed[0]) == (True, 3, "pooch", first["name"])
    assert (narrowed[1][2] < first["box"][2], narrowed[1][3]) == (True, first["box"][3])

    press(page, "u")  # Back to the photo, which is open again.
    expect_boxes(page, "right", "right", "likely")
    expect(page.locator(".tally")).to_contain_text("0 of")
    press(page, "Enter")
    expect(page.locator(".tally")).to_contain_text("1 of")
    button(page, "Download").click()
    expect(page.get_by_role("dialog")).to_contain_text("Left out 159 unfinished photos")
    coco = json.loads(downloaded(page, button(page.get_by_role("dialog"), "Download")).path().read_text())
    assert ([each["file_name"] for each in coco["images"]], len(coco["annotations"])) == ([photo["image"]], 3)


def test_a_pointer_draws_and_drags_an_edge_in_the_photos_pixels_at_any_zoom(pets, photo, visit):
    page, width, height = visit(pets, photo["link"], key="write", **PHONE), photo["width"], photo["height"]
    expect_boxes(page, "likely", "likely")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
    button(page, "Zoom in").tap()
    page.evaluate("addEventListener('pointermove', () => dispatchEvent(new Event('serverchange')))")  # News meanwhile.
    drag(page, page.locator(".sheet"), (0.4, 0.55), (0.5, 0.45))
    expect_boxes(page, "right", "likely", "likely")
    drag(page, page.locator(".sheet"), (0.51, 0.5), (0.61, 0.5))
    button(page, "pooch").tap()
    expect_stored(page)
    ((name, box, _),) = stored(pets, photo)[1]
    assert (name, box) == ("pooch", pytest.approx((0.4 * width, 0.45 * height, 0.6 * width, 0.55 * height), abs=0.3))


def test_without_the_key_a_review_outlasts_its_tab_and_is_stored_on_request(untaught, visit):
    page = visit(untaught)
    button(page, "Start a review").click()
    for number, each in enumerate(CLASSES):
        if number:
            button(page, "Another class").click()
        page.keyboard.type(each["name"])
        press(page, "Tab")
        page.keyboard.type(each["caption"])
    press(page, "Enter")
    doubtful = untaught.post("/v1/review", json={"set": "pets", "concepts": CLASSES, "k": 1}).json()["photos"][0]
    expect(page.locator(".photo-name")).to_have_text(doubtful["image"])
    press(page, "b", "y", "Enter")
    expect(page.locator(".tally")).to_contain_text("1 of")
    page.close()

    page = visit(untaught)
    expect(page.locator(".set-card:visible")).to_contain_text("1 of 160 photos finished · kept in this browser")
    page.get_by_role("link", name="moggy, pooch").click()
    page.get_by_role("link", name="Finished").click()
    expect(page.locator(".review .tile")).to_have_attribute("title", doubtful["image"])
    assert untaught.get("/v1/concepts").json()["sets"] == []
    button(page, "Kept in this browser").click()
    button(page, "Store on the server").click()
    give_key(page, "write")
    expect_stored(page)
    (kept,) = untaught.get("/v1/concepts").json()["sets"]
    assert (kept["done"], [each["caption"] for each in kept["concepts"]]) == (1, ["a [cat]", "a [dog]"])


def test_another_reviewers_verdict_stands_and_the_rest_is_stored(pets, photo, visit):
    page, first, second = visit(pets, photo["link"], key="write"), photo["first"], photo["second"]
    expect_boxes(page, "likely", "likely")
    rejection = {"patch_id": photo["photo_id"], "add": [{"name": first["name"], "box": first["box"], "right": False}]}
    pets.post("/v1/concepts", json={"set": "pets", "changes": [rejection]}).raise_for_status()
    press(page, "Enter")
    expect(page.get_by_role("alert")).to_contain_text(f"Someone else judged one box in {photo['image']} differently")
    assert stored(pets, photo) == (False, {verdict(first, right=False), verdict(second)})

    page.get_by_role("link", name="Open the photo").click()  # Once it is seen, it can be overruled.
    page.locator(".crop[data-kind=wrong]").click()
    press(page, "y", "Enter")
    expect(page.locator(".tally")).to_contain_text("1 of")
    expect_stored(page)
    assert stored(pets, photo) == (True, {verdict(first), verdict(second)})


def test_judgements_outlast_a_lost_answer_a_lost_connection_and_a_renamed_set(pets, photo, visit):
    page, first, second = visit(pets, photo["link"], key="write"), photo["first"], photo["second"]
    expect_boxes(page, "likely", "likely")
    lose_answer(page, "POST v1/concepts", times=100)
    press(page, "ArrowRight", "y")
    expect(page.locator(".kept")).to_have_text("Kept here until the server answers")
    assert stored(pets, photo) == (False, {verdict(first)})
    page.route("**/v1/**", lambda route: route.abort())
    press(page, "y", "ArrowLeft", "n")
    expect_boxes(page, "wrong", "right")
    page.close()

    pets.patch("/v1/sets/pets", json={"name": "animals"}).raise_for_status()
    page = visit(pets, key="write")
    page.get_by_role("link", name="animals").click()
    poll_now(page)
    expect_stored(page)
    pets.patch("/v1/sets/animals", json={"name": "pets"}).raise_for_status()
    assert stored(pets, photo) == (False, {verdict(first, right=False), verdict(second)})
