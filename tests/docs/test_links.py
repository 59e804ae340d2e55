"""Every relative link in the manual leads to a file, and to a heading of that file."""

import re
from collections import Counter
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
MARKDOWN = MarkdownIt("commonmark").enable("table")


def anchors(text):
    """As GitHub makes them from the headings."""
    seen = Counter()
    for token, content in pairwise(MARKDOWN.parse(text)):
        if token.type == "heading_open":
            words = "".join(part.content for part in content.children)
            anchor = re.sub(r"[^\w\- ]", "", words.lower()).replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1


def links(file, text):
    """The file and the anchor of each relative link or picture."""
    for part in (part for token in MARKDOWN.parse(text) for part in token.children or ()):
        if target := part.attrGet("href") or part.attrGet("src"):
            address = urlsplit(target)
            if not address.scheme:
                yield (file.parent / unquote(address.path or file.name)).resolve(), unquote(address.fragment)


def broken(pages):
    headings = {file: set(anchors(text)) for file, text in pages.items()}
    return [
        (file, target, anchor)
        for file, text in pages.items()
        for target, anchor in links(file, text)
        if not target.exists() or (anchor and anchor not in headings.get(target, ()))
    ]


def test_links_lead_somewhere(pages):
    assert [f"{file.relative_to(ROOT)}: {target.name}#{anchor}" for file, target, anchor in broken(pages)] == []


def test_every_page_and_picture_is_linked(pages):
    linked = {target for file, text in pages.items() for target, _ in links(file, text) if target != file}
    files = set((ROOT / "docs").rglob("[!.]*.*"))
    assert sorted(files - linked) == []


@pytest.mark.parametrize(
    ("text", "faults"),
    [
        ("[a](#the-k-option) [b](page.md#the-k-option-1) `[c](gone.md)` [d](https://example.org/gone.md)", 0),
        ("[a](gone.md) ![b](gone.png)", 2),
        ("| a |\n|---|\n| [a](page.md#the-k-option-2) [b](#comment) |\n```\n# comment\n```", 2),
    ],
)
def test_the_check_finds_what_is_broken(tmp_path, text, faults):
    (tmp_path / "page.md").touch()
    assert len(broken({tmp_path / "page.md": f"# The `k` option\n## The k option?\n{text}"})) == faults
