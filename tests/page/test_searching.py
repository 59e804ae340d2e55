import pytest

from tests.page.actions import button, caption_field, expect, expect_patches, expect_word, search, tiles, word

CAPTION = "a red cat near a blue hot dog"
CAT = "caption=a+red+cat&word=cat"


def test_an_example_searches_and_shows_crops(api, visit):
    page, example = visit(api), api.get("/v1/suggestions").json()["examples"][0]
    page.get_by_role("link", name=example["caption"]).first.click()
    expect_patches(page, search(api, **example))
    expect(tiles(page).first.locator("img")).to_have_js_property("naturalWidth", 22)


def test_typing_guesses_a_word_and_a_chosen_word_survives_edits(api, visit):
    page = visit(api)
    caption_field(page).fill(CAPTION)
    expect_patches(page, search(api, CAPTION, "cat"))
    word(page, "dog").click()
    expect_patches(page, search(api, CAPTION, "dog"))
    caption_field(page).fill("a bird and a green dog")
    expect_patches(page, search(api, "a bird and a green dog", "dog"))
    page.go_back()
    expect(caption_field(page)).to_have_value(CAPTION)
    expect_patches(page, search(api, CAPTION, "dog"))


def test_a_phrase_by_dragging_by_shift_click_and_by_brackets(api, visit):
    page = visit(api, f"caption={CAPTION}")
    word(page, "dog").drag_to(word(page, "blue"))
    expect_patches(page, search(api, CAPTION, "blue hot dog"))
    word(page, "red").click()
    word(page, "cat").click(modifiers=["Shift"])
    expect_word(page, "red cat")
    caption_field(page).fill("a cat on a [green boat]")
    expect_word(page, "green boat")
    expect(caption_field(page)).to_have_value("a cat on a green boat")


@pytest.mark.parametrize(
    ("caption", "chosen"), [("👩‍👩‍👧 𝒳 e\u0301 a dog near a cat", "cat"), ("🐈 قطة سوداء نائمة", "سوداء")]
)
def test_spans_count_code_points(api, visit, caption, chosen):
    page = visit(api)
    caption_field(page).fill(caption)
    word(page, chosen).click()
    expect_word(page, chosen)
    assert page.url.endswith(f"span={caption.index(chosen)}%2C{caption.index(chosen) + len(chosen)}")


def test_the_keyboard_alone_is_enough(api, visit):
    page = visit(api)
    expect(caption_field(page)).to_be_focused()
    page.keyboard.type(CAPTION)
    for key in ("Enter", "End", "Shift+ArrowLeft"):
        page.keyboard.press(key)
    patches = search(api, CAPTION, "hot dog")
    expect_patches(page, patches)
    button(page, "Copy link").focus()
    for key in ("Tab", "ArrowRight", "Enter", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.get_by_role("dialog").locator("dd").last).to_have_text(str(patches[2]["id"]))
    page.keyboard.press("Escape")
    expect(tiles(page).nth(2)).to_be_focused()
    page.keyboard.press("ArrowDown")
    assert page.locator(".tile:focus").bounding_box()["y"] > tiles(page).first.bounding_box()["y"]
    page.keyboard.press("/")
    expect(caption_field(page)).to_be_focused()
    expect(caption_field(page)).to_have_value(CAPTION)


def test_a_patch_opens_its_photo_with_its_box_and_leads_to_more(api, visit):
    page, patch = visit(api, CAT), search(api, "a red cat", "cat")[0]
    tiles(page).first.click()
    photo, box = page.locator(".viewer img").bounding_box(), page.locator(".viewer .box").bounding_box()
    left, top = box["x"] - photo["x"], box["y"] - photo["y"]
    drawn = [side * 96 / photo["width"] for side in (left, top, left + box["width"], top + box["height"])]
    assert drawn == pytest.approx(patch["box"], abs=0.3)
    page.get_by_role("link", name="More like this").click()
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect_patches(page, api.get(f"/v1/patches/{patch['id']}/similar?k=30").json()["patches"])
    page.go_back()
    expect(page.get_by_role("dialog")).to_contain_text(patch["image"])


def test_filters_context_and_paging_reach_the_server_and_the_link(api, visit):
    page = visit(api, CAT)
    button(page, "Filters").click()
    for label in ("cat", "dog"):
        page.get_by_label("Label").fill(label)
        page.keyboard.press("Enter")
    page.get_by_role("combobox", name="Folder").select_option("day")
    page.get_by_role("combobox", name="Patches from one photo").select_option("1")
    page.get_by_label("Least confidence").fill("0.3")
    page.get_by_label("Context of the caption").fill("2")
    where = {"labels": ["cat", "dog"], "folder": "day", "min_confidence": 0.3}
    patches = search(api, "a red cat", "cat", k=60, filter=where, per_photo=1, context=2)
    expect_patches(page, patches[:30])
    shared = visit(api, page.url.partition("#")[2])
    button(shared, "Show more").click()
    expect_patches(shared, patches)


def test_filters_that_match_nothing_can_be_cleared(api, visit):
    page = visit(api, f"{CAT}&label=unicorn")
    button(page, "Clear the filters").click()
    expect_patches(page, search(api, "a red cat", "cat"))


def test_two_captions_side_by_side(api, visit):
    page = visit(api, CAT)
    button(page, "Compare").click()
    page.get_by_role("textbox", name="Second caption").fill("a blue cat")
    red, blue = search(api, "a red cat", "cat"), search(api, "a blue cat", "cat")
    left, right = page.locator(".search .results").all()
    expect_patches(left, red)
    expect_patches(right, blue)
    both = len({patch["id"] for patch in red} & {patch["id"] for patch in blue})
    assert both < 30
    expect(page.get_by_text(f"Found by both captions: {both} of 30")).to_be_visible()
    expect(right.locator('[data-note="only here"]')).to_have_count(30 - both)
    before = [patch["id"] for patch in red]
    rank, patch = next((rank, patch) for rank, patch in enumerate(blue) if patch["id"] in before[rank + 1 :])
    gain = before.index(patch["id"]) - rank
    expect(right.locator(".frame").nth(rank)).to_have_attribute("data-note", f"↑ {gain}")
    assert left.bounding_box()["y"] == right.bounding_box()["y"]


def test_a_slow_answer_never_replaces_a_newer_one(api, visit):
    page, held = visit(api), []
    page.route("**/v1/search", lambda route: held.append(route), times=1)
    with page.expect_request("**/v1/search"):
        caption_field(page).fill(CAPTION)
    with page.expect_event("requestfailed"):
        word(page, "dog").click()
    expect_patches(page, search(api, CAPTION, "dog"))


def test_a_damaged_link_falls_back_to_what_makes_sense(api, visit):
    page = visit(api, "view=nowhere&caption=a+red+cat&span=7,99&context=x&min_confidence=7&per_photo=-1&patch=999999")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("999999")
    button(page, "Close").click()
    expect_patches(page, search(api, "a red cat", "cat"))


def test_a_failed_search_says_why_and_can_be_tried_again(api, visit):
    page = visit(api)
    page.route("**/v1/search", lambda route: route.abort(), times=1)
    caption_field(page).fill("a red cat")
    expect(page.get_by_role("alert")).to_have_text("The server does not answer. Is it running?")
    button(page, "Try again").click()
    expect_patches(page, search(api, "a red cat", "cat"))


def test_every_view_fits_a_phone(api, visit):
    page = visit(api, CAT, viewport={"width": 320, "height": 640}, has_touch=True)
    word(page, "red").tap()
    expect_word(page, "red")
    long = "w" * 150
    views = {
        f"caption={long}&compare=true&caption2=a+cat": ".results + .results .tile",
        f"like=1&label={long}": ".source img",
        "view=photo": ".by-photo",
        "view=collection": ".grid img",
        "view=evaluations": "form",
    }
    for fragment, shown in views.items():
        page.goto(f"{page.url.partition('#')[0]}#{fragment}")
        expect(page.locator(shown).filter(visible=True).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, fragment


def test_the_theme_follows_the_system_until_it_is_switched(api, visit):
    page = visit(api, color_scheme="dark")
    expect(page.locator("html")).to_have_css("background-color", "rgb(23, 22, 20)")
    button(page, "Switch to the light theme").click()
    page.reload()
    expect(page.locator("html")).to_have_css("background-color", "rgb(250, 248, 244)")


@pytest.mark.parametrize("path", ["/", "/static/index.html", "/static/main.js"])
def test_the_files_are_served_under_a_strict_policy(api, path):
    response = api.get(path)
    policy = response.headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    assert response.headers["cache-control"] == "no-cache"
    assert api.get(path, headers={"If-None-Match": response.headers["etag"]}).status_code == 304
