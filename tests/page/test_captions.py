"""Typing a caption and pointing at a word."""

from tests.page.actions import (
    CAT,
    button,
    caption_field,
    expect,
    expect_open,
    expect_patches,
    expect_word,
    link,
    search,
    tiles,
    word,
)

CAPTION = "a red cat near a blue hot dog"
LONG_PAUSES_BETWEEN_KEYS = """() => {
    let now = 0;
    Object.defineProperty(Event.prototype, "timeStamp", { get: () => (now += 10_000) });
}"""


def expect_chosen(page, *words):
    expect(page.get_by_role("listbox").get_by_role("option", selected=True)).to_have_text(list(words))


def test_an_example_searches_and_shows_crops(api, visit):
    page, example = visit(api, thumbnails=True), api.get("/v1/suggestions").json()["examples"][0]
    page.get_by_role("link", name=example["caption"]).first.click()
    expect_patches(page, search(api, **example))
    expect(tiles(page).first.locator("img")).to_have_js_property("naturalWidth", 22)


def test_the_server_picks_the_word_until_one_is_chosen(api, visit):
    page = visit(api)
    with page.expect_request("**/v1/search") as sent:
        caption_field(page).fill(CAPTION)
    assert sent.value.post_data_json["span"] is None
    picked = api.post("/v1/search", json={"caption": CAPTION}).json()["query"]["word"]
    expect_chosen(page, picked)
    expect_patches(page, search(api, CAPTION, picked))
    word(page, "dog").click()
    expect_patches(page, search(api, CAPTION, "dog"))
    caption_field(page).fill("a bird and a green dog")
    expect_patches(page, search(api, "a bird and a green dog", "dog"))
    page.go_back()
    expect(caption_field(page)).to_have_value(CAPTION)
    expect_patches(page, search(api, CAPTION, "dog"))


def test_a_chosen_word_stays_chosen_through_typing_at_its_edges(api, visit):
    page = visit(api, "caption=a+cat+on+a+boat+near+a+boat")
    word(page, "boat").first.click()
    caption_field(page).focus()
    caption_field(page).evaluate("input => input.setSelectionRange(11, 11)")
    page.keyboard.type("blue")
    expect_word(page, "blueboat")
    page.keyboard.type(" ")
    expect_patches(page, search(api, "a cat on a blue boat near a boat", span=[16, 20]))
    caption_field(page).evaluate("input => input.setSelectionRange(20, 20)")
    page.keyboard.type("s")
    expect_word(page, "boats")
    page.keyboard.press("Backspace")
    expect_word(page, "boat")
    assert link(page).endswith("span=16%2C20")
    for _ in "boat":
        page.keyboard.press("Backspace")
    page.keyboard.type("kite on")
    expect_word(page, "kite")


def test_back_leads_through_the_captions_that_were_entered(api, visit):
    page = visit(api)
    page.evaluate(LONG_PAUSES_BETWEEN_KEYS)
    for caption in ("a red cat", "a blue dog"):
        caption_field(page).fill("")
        caption_field(page).press_sequentially(caption[:5])
        expect_word(page, caption[2:5])
        caption_field(page).press_sequentially(caption[5:])
        page.keyboard.press("Enter")
    for caption in ("a green bus", "a yellow kites"):  # Typed over the last one, without Enter.
        caption_field(page).fill(caption)
        expect_word(page, caption.split()[-1])
    page.keyboard.press("Backspace")
    expect_word(page, "kite")
    for caption in ("a yellow kites", "a green bus", "a blue dog", "a red cat", ""):
        page.go_back()
        expect(caption_field(page)).to_have_value(caption)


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


def test_captions_in_any_script(api, visit):
    page = visit(api)
    captions = {
        "👩‍👩‍👧 𝒳 e\u0301 a dog near a cat": "cat",
        "🐈 قطة سوداء نائمة": "سوداء",
        "男人骑着自行车": "男人",
        "แมวบนโซฟา": "แมว",
    }
    for caption, chosen in captions.items():
        caption_field(page).fill(caption)
        word(page, chosen).click()
        expect_word(page, chosen)
        assert link(page).endswith(f"span={caption.index(chosen)}%2C{caption.index(chosen) + len(chosen)}")
    caption_field(page).fill("قطة سوداء")
    expect(page.get_by_role("listbox")).to_have_css("direction", "rtl")
    expect_word(visit(api, "caption=男人骑着自行车&word=车"), "车")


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
    expect_open(page, patches[2])
    page.keyboard.press("Escape")
    expect(tiles(page).nth(2)).to_be_focused()
    page.keyboard.press("ArrowDown")
    assert page.locator(".tile:focus").bounding_box()["y"] > tiles(page).first.bounding_box()["y"]
    page.keyboard.press("/")
    expect(caption_field(page)).to_be_focused()
    expect(caption_field(page)).to_have_value(CAPTION)


def test_a_slow_answer_never_replaces_a_newer_one(api, visit):
    page, held = visit(api), []
    page.route("**/v1/search", lambda route: held.append(route), times=1)
    with page.expect_request("**/v1/search"):
        caption_field(page).fill(CAPTION)
    with page.expect_event("requestfailed"):
        word(page, "dog").click()
    expect_patches(page, search(api, CAPTION, "dog"))


def test_a_damaged_link_falls_back_to_what_makes_sense(api, visit):
    damage = (
        "span=7,99&context=x&min_confidence=7&per_photo=-1&shown=x&at=,&taken_to=2024-02-31&like=x&slots=9.x&right=a"
    )
    page = visit(api, f"view=nowhere&caption=a+red+cat&{damage}&min_probability=0.5&patch=999999")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("999999")
    button(page, "Close").click()
    expect_patches(page, search(api, "a red cat", "cat"))
    page = visit(api, f"{CAT}&label={'x' * 2000}")
    expect(page.get_by_role("alert")).to_contain_text("must have at most")
