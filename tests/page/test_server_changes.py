"""A server that is not ready, asks for keys, changes under the page, or goes away."""

import shlex
import shutil
import threading

from service.engine import Engine
from store import Collection, Photo
from tests import tiny
from tests.page.actions import (
    CAT,
    button,
    caption_field,
    expect,
    expect_patches,
    expect_top,
    give_key,
    poll_now,
    search,
    tiles,
    type_in,
    word,
)
from tests.tiny_siglip import save_siglip


def test_the_commands_that_the_page_shows_lead_to_a_search(
    server, visit, cli, toy, tiny_owlvit, tiny_bert, tmp_path, monkeypatch, caplog
):
    directory, pictures = tmp_path / "Ana's holiday", tmp_path / "Pictures"
    tiny.draw_photo(pictures / "1.png")
    monkeypatch.chdir(tmp_path)
    page = visit(server(directory.name))  # The hints must also work from another folder.
    expect(page.get_by_role("heading", name="No photos yet")).to_be_visible()
    expect(page.locator(".notice").get_by_text("wordpatch index")).to_have_count(1)
    program, *arguments = shlex.split(page.locator(".notice pre").first.inner_text().replace("~", str(tmp_path)))
    assert (program, arguments) == ("wordpatch", ["index", str(pictures), "-c", str(directory)])
    assert cli(*arguments, "--weights", tiny_owlvit, "--regions", 2).code == 0
    assert f"-c {shlex.quote(str(directory))}" in caplog.text  # The server's log gives a command too.
    poll_now(page)
    expect(page.get_by_role("heading", name="One step is left")).to_be_visible()

    page = visit(server(toy))  # It has the captions that training needs.
    commands = [shlex.split(line) for line in page.locator(".notice pre").first.inner_text().splitlines()]
    hints = [shlex.split(hint) for hint in page.locator("main code:visible").all_inner_texts()]
    assert {tuple(command[-2:]) for command in commands + hints} == {("-c", str(toy))}
    assert cli(*commands[-1][1:], "--encoder", tiny_bert).code == 0
    expect(caption_field(page)).to_be_focused()


def test_counts_folders_examples_and_results_follow_the_collection(server, visit, trained):
    with Collection(trained) as collection:
        photos = [(Photo("photos", f"new/day/{n}.png", 96, 64, "day/1.png"), tiny.random_regions(n)) for n in range(60)]
        client = server(trained, write_key="write")
        page, idle = visit(client, f"{CAT}&shown=60"), visit(client)
        before = search(client, "a red cat", "cat", k=60)
        expect_patches(page, before)
        expect(idle.locator(".example").first).to_contain_text("near")
        tile = page.locator(f'.tile[data-patch="{before[40]["id"]}"]')
        tile.evaluate("tile => scrollBy(0, tile.getBoundingClientRect().top - 300)")
        tile.focus()
        with collection.writer("test") as writer:
            writer.put(photos)
            writer.remove({("photos", patch["image"]) for patch in before[:10]} - {("photos", before[40]["image"])})
            writer.add_captions(
                [(photo, [f"the {photo.labels[0]} again"]) for photo in collection.photos()], replace=True
            )
    expect(page.locator("footer")).to_contain_text(f"{client.get('/v1/info').json()['photos']} photos")
    after = search(client, "a red cat", "cat", k=60)
    assert before[0] not in after
    expect_patches(page, after)
    expect_top(tile, 300)
    expect(tile).to_be_focused()
    expect(page.locator("option[value='new/day']")).to_have_count(1)
    expect(idle.locator(".example").first).to_contain_text("again")

    page.route("**/v1/info", lambda route: None)  # The page has not yet heard of this removal.
    client.delete(f"/v1/photos/photos/{after[0]['image']}", headers={"X-API-Key": "write"}).raise_for_status()
    button(page, "Show more").click()
    expect_patches(page, search(client, "a red cat", "cat", k=90))


def test_wrong_keys_are_named_and_never_replace_a_good_one(server, visit, trained):
    client = server(trained, read_key="läse 🔑", write_key="write")
    page, urls = visit(client, f"{CAT}&shown=4", thumbnails=True), []
    page.on("request", lambda request: urls.append(request.url))
    asking = page.get_by_role("dialog", name="API key")
    button(page, "Cancel").click()
    button(page, "Enter the key").click()
    give_key(page, "wrong")
    expect(asking.get_by_role("alert")).to_contain_text("does not accept this key")
    give_key(page, "läse 🔑")
    expect(tiles(page).first.locator("img")).to_have_js_property("naturalWidth", 22)

    button(page, "API key").click()
    give_key(page, "wrote")
    expect(asking.get_by_role("alert")).to_contain_text("Your earlier key is kept")
    button(asking, "Cancel").click()
    page.reload()
    tiles(page).first.click()
    image = page.locator(".viewer dd").first.inner_text()
    button(page, "Remove this photo").click()
    button(page, "Remove").click()
    expect(asking).to_contain_text("may only read")
    give_key(page, "wrote")
    expect(asking.get_by_role("alert")).to_contain_text("does not accept this key")
    assert page.evaluate("sessionStorage['wordpatch.key']") == "läse 🔑"
    give_key(page, "write")
    expect(page.get_by_text(f"Removed {image}")).to_be_visible()
    expect(page.locator("footer")).to_contain_text("159 photos")
    client.headers["X-API-Key"] = "write"
    expect_patches(page, search(client, "a red cat", "cat", k=4))
    assert not [url for url in urls if "write" in url]
    assert page.evaluate("localStorage.length") == 0

    button(page, "API key").click()
    give_key(page, "")
    expect(page.get_by_role("heading", name="These photos need a key")).to_be_visible()


def test_a_wrong_key_is_named_also_where_reading_needs_none(writable, visit):
    page = visit(writable)
    button(page, "API key").click()
    give_key(page, "wrote")
    expect(page.get_by_role("alert")).to_contain_text("does not accept this key")


def test_pictures_and_the_search_come_back_after_the_server_was_away(api, visit):
    page = visit(api, thumbnails=True)
    page.route("**/v1/patches/**", lambda route: route.abort())
    type_in(caption_field(page), "a red cat")
    expect(tiles(page)).to_have_count(30)
    page.route("**/v1/**", lambda route: route.fulfill(status=502, body="Bad Gateway"))
    poll_now(page)
    expect(page.get_by_text("The server does not answer. Trying again.")).to_be_visible()
    expect(tiles(page).first.get_by_label("Loading")).to_be_visible()
    page.unroute_all()
    poll_now(page)
    expect(tiles(page).first.locator("img")).to_be_visible()
    expect(page.get_by_text("No picture")).to_have_count(0)

    page.route("**/v1/**", lambda route: route.abort())
    word(page, "red").click()
    expect(page.get_by_role("alert")).to_have_text("The server does not answer. Is it running?")
    expect(page.locator(".results:visible")).to_have_attribute("aria-busy", "true")
    page.unroute_all()
    poll_now(page)
    expect_patches(page, search(api, "a red cat", "red"))
    expect(page.get_by_text("does not answer").filter(visible=True)).to_have_count(0)


def test_an_older_collection_is_told_of_upgrade_and_then_searches_whole_photos(
    server, visit, cli, detected_template, tmp_path
):
    directory = shutil.copytree(detected_template, tmp_path / "collection")
    client = server(directory)
    page = visit(client, "view=collection")
    expect(page.locator(".collection").get_by_text("wordpatch upgrade")).to_be_visible()
    page.get_by_role("link", name="Search").click()
    hint = page.locator(".search .warning code")
    expect(hint).to_have_text(f"wordpatch upgrade -c {directory}")
    expect(button(page, "Whole photos")).to_be_hidden()
    assert cli(*shlex.split(hint.inner_text())[1:], "--embedder", save_siglip(tmp_path / "siglip")).code == 0
    assert cli("train", "-c", directory, "--force").code == 0  # No probe is shipped for the tiny models.
    poll_now(page)
    expect(hint).to_be_hidden()

    type_in(caption_field(page), "a red cat")
    page.keyboard.press("Enter")
    hits = search(client, "a red cat")
    expect_patches(page, hits)
    button(tiles(page).first, "Mark wrong").click()  # Whole photos take no marks, and lose none.
    button(page, "Whole photos").click()
    photos = search(client, "a red cat", k=60, whole_photos=True)
    button(page, "Show more").click()
    expect_patches(page, photos)
    expect(tiles(page).locator("bdi")).to_have_text([photo["image"] for photo in photos])
    expect(page.locator(".status:visible")).to_contain_text("60 photos")
    expect(page.get_by_role("listbox")).to_be_hidden()
    tiles(page).first.click()
    expect(page.locator(".viewer img")).to_be_visible()
    expect(page.locator(".viewer .box")).to_be_hidden()
    button(page, "Close").click()
    button(page, "Whole photos").click()
    expect(page.locator('[data-verdict="wrong"]')).to_have_attribute("data-patch", str(hits[0]["id"]))


def test_a_key_for_one_tab_leaves_the_key_that_is_kept_on_the_device(server, visit, trained):
    client = server(trained, read_key="read", write_key="write")
    page = visit(client, CAT)
    page.get_by_label("Keep it on this device").check()
    give_key(page, "read")
    button(page, "API key").click()
    give_key(page, "write")
    expect(page.get_by_role("dialog")).to_have_count(0)
    other = visit(client, CAT)
    expect(tiles(other)).to_have_count(30)
    button(other, "API key").click()
    expect(other.get_by_role("dialog")).not_to_contain_text("You hold the write key")
    give_key(other, "")
    expect(other.get_by_role("heading", name="These photos need a key")).to_be_visible()


def test_a_server_that_is_loading_its_models_says_so(server, visit, trained, monkeypatch):
    loaded, load = threading.Event(), Engine.searcher
    monkeypatch.setattr("service.api.readiness._PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr(Engine, "searcher", lambda engine: loaded.wait(60) and load(engine))
    try:
        page = visit(server(trained), CAT)
        expect(page.get_by_role("heading", name="The server is getting ready")).to_be_visible()
    finally:
        loaded.set()
    expect(tiles(page)).to_have_count(30)
