"""Marks stay with their search, wherever the user goes in between."""

from tests.page.actions import (
    button,
    caption_field,
    expect,
    expect_word,
    follow,
    link,
    press,
    search,
    tiles,
    type_in,
    typed_search,
    word,
)

PICKED = "caption=a+red+cat"


def verdicts(page):
    """From the position of each marked tile to its patch and its mark."""
    marks = tiles(page).evaluate_all("tiles => tiles.map(({ dataset }) => [dataset.patch, dataset.verdict])")
    return {at: (int(id), verdict) for at, (id, verdict) in enumerate(marks) if verdict}


def expect_marks(page, count):
    expect(
        page.locator(".results:visible:not([aria-busy]) .tile:is([data-verdict=right], [data-verdict=wrong])")
    ).to_have_count(count)


def test_marks_made_in_the_viewer_stay_in_their_places_after_back(calibrated, visit):
    page = typed_search(visit(calibrated))
    tiles(page).nth(4).click()
    press(page, "y", "ArrowRight", "n")
    expect_marks(page, 2)
    made = verdicts(page)
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect_marks(page, 2)
    assert verdicts(page) == made
    assert list(made) == [4, 5]

    tiles(page).nth(4).click()
    press(page, "y", "ArrowRight", "n")  # Taking them back is not undone either.
    expect_marks(page, 0)
    page.go_back()
    page.reload()
    expect(tiles(page).nth(29)).to_be_visible()  # A tile that kept its slot may make it 31.
    expect_marks(page, 0)


def test_marks_outlast_the_search_tab_edits_other_words_and_closing_the_tab(calibrated, visit):
    page = visit(calibrated, PICKED)
    tiles(page).nth(3).press("y")
    expect_marks(page, 1)
    made = verdicts(page)
    page.get_by_role("link", name="Search", exact=True).click()
    expect_marks(page, 1)
    for key, caption in {"Space": "a+red+cat+", "Backspace": "a+red+cat"}.items():
        caption_field(page).press("End")
        press(page, key, "Enter")
        assert link(page).split("&")[0] == f"caption={caption}"
        expect_marks(page, 1)
    assert verdicts(page) == made

    word(page, "red").click()
    expect_word(page, "red")
    expect_marks(page, 0)
    word(page, "cat").click()
    expect_marks(page, 1)

    page.get_by_role("link", name="wordpatch").click()
    page.close()
    page = visit(calibrated)
    page.get_by_role("link", name="a red cat · 1 mark").click()
    expect_marks(page, 1)
    type_in(caption_field(page), "a blue dog")
    expect_word(page, "dog")
    expect_marks(page, 0)
    type_in(caption_field(page), "A red cat")
    expect_marks(page, 1)
    assert list(verdicts(page).values()) == list(made.values())


def test_a_link_adds_its_marks_and_back_undoes_clearing(calibrated, visit):
    one, other = (hit["id"] for hit in search(calibrated, "a red cat")[:2])
    page = visit(calibrated, f"{PICKED}&right={one}")
    expect_marks(page, 1)
    follow(page, f"{PICKED}&wrong={other}")
    expect_marks(page, 2)
    button(page, "Clear the marks").click()
    page.reload()
    expect(tiles(page)).to_have_count(30)
    expect_marks(page, 0)
    page.go_back()
    expect_marks(page, 2)


def test_marks_never_pass_to_another_collection_at_the_same_address(calibrated, visit):
    page = visit(calibrated, PICKED)
    tiles(page).first.press("y")
    page.get_by_role("link", name="wordpatch").click()
    expect(page.get_by_text("Searches that you marked")).to_be_visible()
    other = calibrated.get("/v1/info").json() | {"collection_id": "another"}
    page.route("**/v1/info", lambda route: route.fulfill(json=other))
    page.reload()
    type_in(caption_field(page), "a red [cat]")
    expect_word(page, "cat")
    expect_marks(page, 0)
