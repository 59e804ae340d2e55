"""Another front end, in a real browser."""

import pytest
from pydantic import ValidationError

from service.settings import Settings
from tests.serving import serving

TRY_EVERYTHING = """async (home) => {
    const shows = (src) => Object.assign(new Image(), { src }).decode().then(() => true, () => false);
    const headers = { Authorization: "Bearer write", "Content-Type": "application/json" };
    const send = (method, path, json) => fetch(home + path, { method, headers, body: JSON.stringify(json) });
    const status = (answer) => answer.then(({ status }) => status, () => "blocked");
    const blob = send("GET", "/v1/patches/0/image").then(async (crop) => URL.createObjectURL(await crop.blob()));
    return {
        search: await status(send("POST", "/v1/search", { caption: "a red [cat]" })),
        write: await status(send("DELETE", "/v1/photos/photos/none.png")),
        keyless: await status(fetch(`${home}/v1/info`)),
        img: await shows(`${home}/v1/patches/0/image`),
        fetched: await blob.then(shows, () => false),
    };
}"""


@pytest.mark.parametrize("read_key", [None, "read"])
def test_only_a_listed_origin_may_call_the_api_and_show_crops(api, trained_template, browser, window, read_key):
    listed = str(api.base_url).rstrip("/")
    with (
        serving(trained_template, allowed_origins=f"{listed}/", read_key=read_key, write_key="write") as other,
        window(browser).new_page() as page,
    ):
        page.goto(f"{listed}/healthz")
        allowed = {"search": 200, "write": 404, "keyless": 401 if read_key else 200, "img": not read_key}
        assert page.evaluate(TRY_EVERYTHING, str(other.base_url).rstrip("/")) == allowed | {"fetched": True}
        page.goto(f"{listed.replace('127.0.0.1', 'localhost')}/healthz")
        refused = page.evaluate(TRY_EVERYTHING, str(other.base_url).rstrip("/"))
        assert set(refused.values()) == {"blocked", False}


def test_origins_are_spelled_as_browsers_send_them():
    given = "HTTPS://App.Example.org:443/, http://[::1]:5173 http://bücher.test"
    assert Settings(allowed_origins=given).allowed_origins.split(",") == [
        "https://app.example.org",
        "http://[::1]:5173",
        "http://xn--bcher-kva.test",
    ]
    for wrong in ("*", "null", "localhost:5173", "https://*.example.org", "https://example.org/app"):
        with pytest.raises(ValidationError, match="is no origin"):
            Settings(allowed_origins=wrong)
