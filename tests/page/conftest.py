import shutil

import pytest

from tests import tiny
from tests.serving import serving

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


# Not for the session: Playwright keeps an event loop running, which would be in other tests' way.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not found:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=QUIET)


@pytest.fixture
def visit(browser):
    """`visit(client, fragment)` opens the page. A script error, a CSP violation or a foreign request fails the test."""
    contexts, faults = [], []

    def open_page(client, fragment="", **options):
        home = str(client.base_url).rstrip("/")
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()

        def note_error(message):
            if message.type == "error" and not message.text.startswith("Failed to load resource"):
                faults.append(message.text)

        def note_request(request):
            if not request.url.removeprefix("blob:").startswith(home):
                faults.append(request.url)

        page.on("pageerror", faults.append)
        page.on("console", note_error)
        page.on("request", note_request)
        page.goto(f"{home}/#{fragment}")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture(scope="module")
def api(trained_template, tmp_path_factory):
    """One server on the toy collection, for a module's tests."""
    with serving(shutil.copytree(trained_template, tmp_path_factory.mktemp("page") / "collection")) as client:
        yield client


@pytest.fixture(scope="session")
def detected_template(tiny_owlvit, tiny_bert, tmp_path_factory):
    """A collection with a detector that can read uploads, and a probe."""
    from service import index, train
    from store import Collection

    folder = tmp_path_factory.mktemp("detected")
    for number in range(100):
        tiny.draw_photo(folder / "photos" / f"{number}.png", number)
    (folder / "names.txt").write_text("\n".join(tiny.THINGS))
    index(folder / "collection", folder / "photos", weights=tiny_owlvit, vocabulary=folder / "names.txt", regions=4)
    with Collection(folder / "collection") as collection, collection.writer("test") as writer:
        captions = [[f"a {colour} {photo.labels[0]}" for colour in tiny.COLOURS] for photo in collection.photos()]
        writer.add_captions(list(zip(collection.photos(), captions, strict=True)))
    train(folder / "collection", encoder=tiny_bert)
    return folder / "collection"


@pytest.fixture
def detected(detected_template, tmp_path):
    return shutil.copytree(detected_template, tmp_path / "detected")
