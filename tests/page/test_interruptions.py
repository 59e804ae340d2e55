"""Work that is cancelled, or whose connection is lost."""

import csv

import pytest

from store import Collection
from tests.page.actions import (
    add,
    button,
    downloaded,
    expect,
    expect_patches,
    follow,
    lose_answer,
    open_with_key,
    picture,
    poll_now,
    press,
    search,
    stored,
    typed_search,
    upload,
)


def test_a_removal_that_waits_for_the_writer_cannot_be_cancelled(writable, visit, tmp_path):
    photo, page = upload(writable, tmp_path, "waits.png", 530), open_with_key(visit, writable, "")
    follow(page, f"view=collection&patch={photo['patch_ids'][0]}")
    button(page, "Remove this photo").click()
    question = page.get_by_role("dialog", name="Remove this photo?")
    with Collection(writable.get("/v1/info").json()["collection"]) as collection, collection.writer("test"):
        button(page, "Remove").click()
        expect(button(question, "Cancel")).to_be_disabled()
        press(page, "Escape", "Escape", "Escape")
        expect(question).to_contain_text("can no longer be cancelled")
    expect(page.get_by_text("Removed waits.png")).to_be_visible()
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_a_removal_whose_answer_is_lost_is_not_called_a_failure(writable, visit, tmp_path):
    photo, page = upload(writable, tmp_path, "lost.png", 531), open_with_key(visit, writable, "")
    follow(page, f"view=collection&patch={photo['patch_ids'][0]}")
    lose_answer(page, "DELETE")
    button(page, "Remove this photo").click()
    button(page, "Remove").click()
    expect(page.get_by_text("may or may not have been done")).to_be_visible()
    button(page, "Remove").click()
    expect(page.get_by_text("Removed lost.png")).to_be_visible()


def test_a_cancelled_download_saves_nothing(calibrated, visit):
    page, saved = typed_search(visit(calibrated)), []
    page.on("download", lambda download: saved.append(download))
    page.route("**/download?*", lambda route: None)
    button(page, "Download").click()
    with page.expect_request("**/download?*"):
        button(page.get_by_role("dialog"), "Download").click()
    with page.expect_event("requestfailed", lambda request: "/download" in request.url):
        button(page, "Cancel").click()
    assert not saved


def test_the_count_and_the_download_outlast_a_lost_connection(calibrated, visit):
    page = typed_search(visit(calibrated))
    page.context.set_offline(True)
    try:
        button(page, "Download").click()
        dialog = page.get_by_role("dialog")
        expect(dialog).to_contain_text("The count goes on when it can")
    finally:
        page.context.set_offline(False)
    poll_now(page)
    expect(dialog).to_contain_text("12 patches in")
    dialog.get_by_label("Format").select_option("csv")
    lose_answer(page, "/download")
    button(dialog, "Download").click()
    expect(dialog.get_by_role("alert")).to_contain_text("does not answer")
    rows = csv.DictReader(downloaded(page, button(dialog, "Download")).path().read_text("utf-8-sig").splitlines())
    assert len(list(rows)) == 12


@pytest.mark.parametrize(
    "failure",
    [None, {"status": 500, "body": "The proxy failed"}, {"body": '{"patches": ['}],
    ids=["reset", "proxy", "cut"],
)
def test_the_tiles_stay_while_show_more_has_no_connection(api, visit, failure):
    page, patches = typed_search(visit(api)), search(api, "a red cat", "cat", k=60)
    expect_patches(page, patches[:30])
    page.route("**/v1/**", lambda route: route.fulfill(**failure) if failure else route.abort())
    button(page, "Show more").click()
    poll_now(page)
    expect(page.locator("#outage")).to_be_visible()
    expect(page.get_by_role("alert")).to_be_visible()
    expect_patches(page, patches[:30])
    page.unroute_all()
    poll_now(page)
    expect_patches(page, patches)


def test_an_upload_whose_answer_is_lost_is_stored_once_and_called_added(writable, visit, tmp_path):
    page = open_with_key(visit, writable, "unanswered")

    def expect_totals(text):
        expect(page.get_by_text("No answer came")).to_be_visible()
        poll_now(page)
        expect(page.locator(".totals")).to_have_text(text)

    lose_answer(page, "POST v1/photos")
    add(page, picture(tmp_path, "a.png", 532))
    expect_totals("1 added")
    add(page, picture(tmp_path, "a.png", 533))
    expect(button(page, "Keep both")).to_be_visible()
    lose_answer(page, "POST v1/photos")
    button(page, "Keep both").click()
    expect_totals("2 added")
    add(page, picture(tmp_path, "a.png", 533))
    expect(page.locator(".totals")).to_have_text("2 added, 1 already there")
    assert [photo["image"] for photo in stored(writable, "unanswered/")] == ["unanswered/a.png", "unanswered/a-2.png"]
