"""A hit in a video."""

from tests.datasets.world import STREET, add_video
from tests.page.actions import button, expect, tiles
from tests.serving import serving


def test_a_hit_steps_through_its_moments_plays_from_there_and_is_removed(trained_template, copy_of, tmp_path, visit):
    add_video(directory := copy_of(trained_template), tmp_path / "clips", "street.mp4", STREET)
    with serving(directory, read_key="read", write_key="write", originals=True) as client:
        page = visit(client, "caption=a+cat&word=cat&root=clips")
        page.get_by_label("Key", exact=True).fill("write")
        button(page, "Use this key").click()
        expect(tiles(page)).to_have_count(4)
        tiles(page).filter(has_text="0:01.0–0:02.0").click()
        clock, moment = page.locator(".viewer .clock"), page.locator(".viewer .moment")
        expect(page.locator(".viewer .box")).to_be_visible()
        expect(clock).to_have_text("0:01.0")
        for time, boxes in (("0:01.5", 1), ("0:02.0", 0)):
            button(page, "Later ›").click()
            expect(clock).to_have_text(time)
            expect(moment.locator(".box")).to_have_count(boxes)
        button(page, "Play from here").click()
        page.wait_for_function("() => document.querySelector('video')?.played.length")
        assert 1.9 < page.evaluate("document.querySelector('video').played.start(0)") < 2.1
        button(page, "Back to the hit").click()
        expect(moment).to_have_count(0)
        button(page, "Remove this video").click()
        button(page, "Remove").click()
        expect(tiles(page)).to_have_count(0)
