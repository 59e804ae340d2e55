"""What every view shares: the phone's width, the theme, and how the files are served."""

import re
import shutil

import pytest

from service.api.routes import page as route
from tests.page.actions import CAT, button, expect, expect_word, follow, word


def test_every_view_fits_a_phone(api, visit):
    page = visit(api, CAT, viewport={"width": 320, "height": 640}, has_touch=True)
    word(page, "red").tap()
    expect_word(page, "red")
    for name in ("Filters", "Compare", "Download", "Copy link"):
        expect(button(page, name)).to_be_in_viewport(ratio=0.99)
    long = "w" * 150
    views = {
        f"caption={long}&compare=true&caption2=a+cat": ".results + .results .tile",
        f"like=1&label={long}&from=caption%3D{long}": ".source .tile",
        f"{CAT}&right=1&wrong=2&folder={long}&patch=1": ".viewer img",
        "view=photo": ".by-photo",
        "view=concepts": "h1",
        "view=collection": ".grid .tile",
        "view=evaluations": "form",
    }
    for fragment, shown in views.items():
        follow(page, fragment)
        expect(page.locator(shown).filter(visible=True).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, fragment


def test_the_theme_follows_the_system_until_it_is_switched(api, visit):
    page = visit(api, color_scheme="dark")
    expect(page.locator("html")).to_have_css("background-color", "rgb(23, 22, 20)")
    button(page, "Switch to the light theme").click()
    page.reload()
    expect(page.locator("html")).to_have_css("background-color", "rgb(250, 248, 244)")


@pytest.mark.parametrize("path", ["/", "/static/another/index.html", "/static/another/main.js"])
def test_the_files_are_served_under_a_strict_policy(api, path):
    response = api.get(path)
    policy = response.headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    assert response.headers["cache-control"] == "no-cache"


def test_browsers_keep_the_files_until_one_changes(server, tmp_path, monkeypatch):
    monkeypatch.setattr(route, "_FOLDER", folder := shutil.copytree(route._FOLDER, tmp_path / "page"))
    client = server(tmp_path / "collection")

    def script():
        return re.search(r"static/\w+/main\.js", client.get("/").text)[0]

    before = script()
    assert script() == before
    assert "immutable" in client.get(before).headers["cache-control"]
    (folder / "base/dom.js").write_text("// Edited.")
    assert script() != before
    outdated = client.get(before)
    assert outdated.headers["cache-control"] == "no-cache"
    assert client.get(before, headers={"If-None-Match": outdated.headers["etag"]}).status_code == 304
