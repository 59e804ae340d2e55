"""Flickr's token files: `name.jpg#0`, a tab, the caption. Quotes are literal, so this is no CSV."""

import re

from indexer.captions.document import Captioned, Document

_LINE = re.compile(
    r'\s*(?P<quote>"?)(?P<name>[^\t#"]+\.[\w.]+)#\d+(?P=quote) *(?P<separator>[\t,;| ]|$)(?P<caption>.*)'
)
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_TITLE_LINES = 10


def recognises(document: Document) -> bool:
    return any(
        (match := _LINE.match(line)) and not re.search(r"\.\w+[,;| ]", match["name"])
        for _, line in document.lines[:_TITLE_LINES]
    )


def read(document: Document) -> Captioned:
    started = False
    for number, line in document.lines:
        if match := _LINE.match(line):
            started = True
            yield match["name"], _caption(match)
        elif started and line.strip('\t,;|" '):
            raise document.error(f"expected name.jpg#0, a tab and a caption, but found {line!r:.80}", number)


def _caption(line: re.Match[str]) -> str:
    """Undo a spreadsheet's quoting, which shows in a quoted name, doubled quotes or another separator."""
    caption = line["caption"].strip().rstrip(line["separator"])
    quoted = _QUOTED.fullmatch(caption)
    if quoted and (line["quote"] or '""' in caption or line["separator"] != "\t"):
        return quoted[1].replace('""', '"')
    return caption
