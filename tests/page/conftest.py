import shutil
from collections import defaultdict

import pytest

from tests import tiny
from tests.datasets.world import publish_calibration, separating_calibration
from tests.serving import serving

# The headless shell comes first: it has no window to draw, and needs a fraction of the CPU.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
NOTHING_COMES_INTO_SIGHT = "IntersectionObserver.prototype.observe = () => {}"
REPORT_RAW_TEXT = """new MutationObserver(() => {
    const raw = /(`|Value error|Input should|undefined|NaN).{0,60}/.exec(document.body?.textContent ?? "");
    if (raw) console.error(`Raw text: ${raw[0]}`);
}).observe(document, { childList: true, subtree: true })"""


# Not for the session: Playwright keeps an event loop running, which would be in other tests' way.
@pytest.fixture(scope="package")
def playwright():
    api = pytest.importorskip("playwright.sync_api")
    api.expect.set_options(timeout=30_000)
    with api.sync_playwright() as started:
        yield started


@pytest.fixture(scope="package")
def browser(playwright):
    return launch_chromium(playwright)


def launch_chromium(playwright):
    found = next(filter(None, map(shutil.which, BROWSERS)), None)
    if not found:
        pytest.skip("Chromium is not on PATH")
    return playwright.chromium.launch(executable_path=found, args=QUIET)


@pytest.fixture(scope="package")
def window():
    """`window(browser, **options)` is a context that tests share, since a new one takes longer than most tests.

    Animations are off unless a test asks for them, since they are drawn without a GPU.
    """
    contexts = {}

    def shared(browser, **options):
        key = (browser, repr(options))
        if key not in contexts:
            contexts[key] = browser.new_context(**({"reduced_motion": "reduce"} | options))
        return contexts[key]

    return shared


class Tab:
    """A page that gathers its faults. Tests take turns with it, since a new one would compile every script again."""

    def __init__(self, context, thumbnails, key):
        self.page, self.faults = context.new_page(), []
        self.page.on("pageerror", lambda error: self.faults.append(error.stack))
        self.page.on("console", self._note_error)
        self.page.add_init_script(REPORT_RAW_TEXT)
        if key:
            self.page.add_init_script(f"if (location.host) sessionStorage.setItem('wordpatch.key', '{key}')")
        if not thumbnails:
            self.page.add_init_script(NOTHING_COMES_INTO_SIGHT)

    def _note_error(self, message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)

    def clear(self):
        self.page.evaluate("localStorage.clear(); sessionStorage.clear()")
        self.page.goto("about:blank")
        self.page.unroute_all(behavior="ignoreErrors")
        self.page.mouse.move(0, 0)


@pytest.fixture(scope="package")
def idle_tabs():
    return defaultdict(list)


@pytest.fixture
def visit(browser, window, idle_tabs):
    """`visit(client, fragment)` opens a tab. A script error fails the test, as do a refusal by the security policy
    and a backtick or a validator's wording on the screen.

    Thumbnails would take most of the tests' time, so they are loaded only where a test asks for them.
    """
    used = []

    def open_page(client, fragment="", thumbnails=False, key=None, **options):
        idle = idle_tabs[thumbnails, key, repr(options)]
        tab = idle.pop() if idle else Tab(window(browser, **options), thumbnails, key)
        used.append((tab, idle))
        tab.page.goto(f"{str(client.base_url).rstrip('/')}/#{fragment}")
        return tab.page

    yield open_page
    for tab, idle in used:
        if not tab.page.is_closed():
            tab.clear()
            if not tab.faults:
                idle.append(tab)
    assert not [fault for tab, _ in used for fault in tab.faults]


@pytest.fixture(scope="package")
def copy_of(tmp_path_factory):
    return lambda template: shutil.copytree(template, tmp_path_factory.mktemp("page") / "collection")


@pytest.fixture(scope="package")
def api(trained_template, copy_of):
    """A server on the toy collection that only reads. Its probe is not calibrated."""
    directory = copy_of(trained_template)
    publish_calibration(directory, None)
    with serving(directory) as client:
        yield client


@pytest.fixture(scope="package")
def calibrated(api, trained_template, copy_of):
    """Like `api`, with a probe that finds the best 12 patches for "a red [cat]" likely."""
    hits = api.post("/v1/search", json={"caption": "a red cat", "word": "cat", "k": 30}).json()["patches"]
    slope, middle = 4 / (hits[0]["score"] - hits[29]["score"]), (hits[11]["score"] + hits[12]["score"]) / 2
    directory = copy_of(trained_template)
    publish_calibration(directory, {"slope": slope, "intercept": -slope * middle})
    with serving(directory) as client:
        yield client


@pytest.fixture(scope="package")
def teachable(trained_template, copy_of):
    """A server on the toy collection, where just the patches of a thing are likely. Its client holds the write key."""
    directory = copy_of(trained_template)
    publish_calibration(directory, separating_calibration(directory))
    with serving(directory, write_key="write") as client:
        client.headers["X-API-Key"] = "write"
        yield client


@pytest.fixture
def untaught(teachable):
    yield teachable
    for each in teachable.get("/v1/concepts").json()["sets"]:
        teachable.delete(f"/v1/sets/{each['name']}").raise_for_status()


@pytest.fixture(scope="session")
def detected_template(tiny_owlvit, tiny_bert, tmp_path_factory):
    """A collection with a detector that can read uploads, and a probe."""
    from store import Collection
    from wordpatch import index, train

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


@pytest.fixture(scope="package")
def writable(detected_template, copy_of):
    """A server with a detector, whose client holds the write key, "write". Tests add under names of their own."""
    with serving(copy_of(detected_template), write_key="write", max_upload_bytes=100_000, originals=True) as client:
        client.headers["X-API-Key"] = "write"
        yield client
