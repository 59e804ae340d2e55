import pytest

from tests.page.actions import button, caption_field, expect, expect_patches, link, search, tiles, type_in
from tests.serving import serving

WITHOUT = "caption=a+kite+without+a+bus&word=kite"


@pytest.fixture(scope="module")
def reading(context_template, copy_of):
    with serving(copy_of(context_template)) as client:
        yield client


def test_a_clause_is_shown_flipped_dropped_and_put_back(visit, reading):
    page = visit(reading)
    type_in(caption_field(page), "a kite without a bus")
    as_typed = search(reading, "a kite without a bus")
    expect_patches(page, as_typed)
    button(page, "Flip: without 'bus'").click()
    expect(button(page, "Flip: with 'bus'")).to_be_focused()
    expect_patches(page, search(reading, "a kite", clauses=[{"kind": "with", "things": [{"word": "bus"}]}]))
    linked = visit(reading, link(page))
    button(linked, "Drop: with 'bus'").click()
    expect_patches(linked, search(reading, "a kite"))
    button(linked, "As typed").click()
    expect_patches(linked, as_typed)
    type_in(caption_field(page), "the third dog without a cat")
    expect(page.locator(".clauses:visible")).to_contain_text("without 'cat'")
    expect(page.locator(".clauses:visible")).to_contain_text("Cannot check third")


def test_the_viewer_outlines_the_other_thing(visit, reading):
    page = visit(reading, "caption=a+kite+left+of+a+bus&word=kite")
    tiles(page).first.click()
    ((other,),) = (hit["others"] for hit in search(reading, "a kite left of a bus", k=1))
    outline = page.locator(".viewer .thing")
    expect(outline).to_have_text("bus")
    assert outline.evaluate("each => parseFloat(each.style.left)") == pytest.approx(100 * other["box"][0] / 96, abs=0.1)


def test_looking_closer_keeps_the_tiles_until_it_has_ranked_them(visit, reading):
    page, held = visit(reading, WITHOUT), []
    expect_patches(page, search(reading, "a kite without a bus"))
    page.route("**/v1/search", lambda route: held.append(route))
    button(page, "Look closer").click()
    expect(page.get_by_role("progressbar", name="Looking closer")).to_be_visible()
    expect_patches(page, search(reading, "a kite without a bus"))
    held[0].continue_()
    expect_patches(page, search(reading, "a kite without a bus", look_closer=True))
    expect(page.get_by_role("progressbar")).to_have_count(0)
