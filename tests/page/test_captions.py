"""Typing a caption and pointing at a word."""

import re
from contextlib import suppress

import pytest

from tests.page.actions import (
    CAT,
    button,
    caption_field,
    expect,
    expect_open,
    expect_patches,
    expect_word,
    link,
    press,
    search,
    tiles,
    type_in,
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
        type_in(caption_field(page), CAPTION)
    assert sent.value.post_data_json["span"] is None
    picked = api.post("/v1/search", json={"caption": CAPTION}).json()["query"]["word"]
    expect_chosen(page, picked)
    expect_patches(page, search(api, CAPTION, picked))
    word(page, "dog").click()
    expect_patches(page, search(api, CAPTION, "dog"))
    caption_field(page).fill("a bird and a green dog")  # Pasted.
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
    press(page, "Backspace", "s", "t")  # A slip of one letter is mended.
    expect_word(page, "boast")


def test_back_leads_through_the_captions_that_were_entered(api, visit):
    page = visit(api)
    page.evaluate(LONG_PAUSES_BETWEEN_KEYS)
    for caption in ("a red cat", "a blue dog"):
        type_in(caption_field(page), "")
        caption_field(page).press_sequentially(caption[:5])
        expect_word(page, caption[2:5])
        caption_field(page).press_sequentially(caption[5:])
        page.keyboard.press("Enter")
    for caption in ("a green bus", "a yellow kites"):  # Typed over the last one, without Enter.
        type_in(caption_field(page), caption)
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
    type_in(caption_field(page), "a cat on a [green boat]")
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
        type_in(caption_field(page), caption)
        word(page, chosen).click()
        expect_word(page, chosen)
        assert link(page).endswith(f"span={caption.index(chosen)}%2C{caption.index(chosen) + len(chosen)}")
    type_in(caption_field(page), "قطة سوداء")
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
        type_in(caption_field(page), CAPTION)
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


def expect_picked_afresh(page, client, caption):
    expect(caption_field(page)).to_have_value(caption)
    page.keyboard.press("Enter")
    expect_patches(page, search(client, caption))
    assert "span" not in link(page)


def compose(page, *stages):
    """Type with an input method: it shows each stage in turn, and the last is confirmed."""
    session = page.context.new_cdp_session(page)
    for text in stages:
        session.send("Input.imeSetComposition", {"text": text, "selectionStart": len(text), "selectionEnd": len(text)})
    session.send("Input.insertText", {"text": stages[-1]})


def test_brackets_typed_key_by_key_choose_their_words(api, visit):
    page = visit(api)
    for typed, chosen in {
        "a red cat near a [dog] on a boat": "dog",
        "[hot dog] near a cat": "hot dog",
        "a [cat] or rather a [ bus ] here": "bus",
        "男人骑着【自行车】回家": "自行车",
    }.items():
        type_in(caption_field(page), typed)
        expect(caption_field(page)).to_have_value(re.sub(r"[][【】]", "", typed))
        expect_word(page, chosen)

    type_in(caption_field(page), "a cat near []")  # The brackets first, and then their phrase.
    press(page, "ArrowLeft", *"hot dog", "End", *" here")
    expect(caption_field(page)).to_have_value("a cat near hot dog here")
    expect_word(page, "hot dog")
    press(page, "Home", "ArrowRight", "ArrowRight", "[", *["ArrowRight"] * 3, "]", *" lying")  # Around a word.
    expect(caption_field(page)).to_have_value("a cat lying near hot dog here")
    expect_word(page, "cat")

    type_in(caption_field(page), "a cat and a ")
    compose(page, "[", "[bus", "[bus]")
    page.keyboard.type(" here")
    expect(caption_field(page)).to_have_value("a cat and a bus here")
    expect_word(page, "bus")


@pytest.mark.parametrize(
    ("keys", "composed", "rest"),
    [
        (["Backspace"] * 4, None, "beside a dog"),
        (["Backspace"] * 3, None, "eside a dog"),
        (["Control+Backspace"], None, "beside a dog"),
        (["Control+Shift+ArrowLeft"], None, "beside a dog"),
        (["Control+ArrowLeft", *["Delete"] * 4], None, "beside a dog"),
        (["Backspace"] * 4, ["b", "bes", "beside"], " a dog"),
        (["Control+Shift+ArrowLeft"], ["b", "bes", "beside"], " a dog"),
    ],
)
def test_a_word_is_picked_afresh_once_the_chosen_one_is_deleted(api, visit, keys, composed, rest):
    page = visit(api, "caption=a+cat+boat&word=boat")
    caption_field(page).press("End")
    press(page, *keys)
    if composed:
        compose(page, *composed)
    page.keyboard.type(rest)
    expect_picked_afresh(page, api, "a cat beside a dog")


def test_enter_again_keeps_the_highlighted_word_or_phrase(api, visit):
    page, held = visit(api), []
    page.route("**/v1/search", lambda route: held.append(route))
    type_in(caption_field(page), "the red cat")
    press(page, "Enter", "Enter")  # Before the server has picked.
    page.unroute_all()
    for route in held:
        with suppress(Exception):  # Those of half a caption were called off.
            route.continue_()
    expect_chosen(page, "cat")
    expect(word(page, "cat")).to_be_focused()
    press(page, "Enter", "Space")
    expect_patches(page, search(api, "the red cat", "cat"))
    type_in(caption_field(page), "the [hot dog]")
    press(page, "Enter", "Enter", "Space")
    expect_patches(page, search(api, "the hot dog", "hot dog"))
