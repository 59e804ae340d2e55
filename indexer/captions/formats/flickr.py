"""Flickr's token files: `name.jpg#0`, a tab, the caption. Spreadsheets save them with quotes or another separator."""

import re

from indexer.captions.formats.document import Captioned, Document
from store.inputs.tables import SEPARATORS, Dialect, TableRow

_TOKEN = re.compile(r'([^\t,;|"]+\.[\w.]+)#\d+')
_TITLE_LINES = 10


def recognises(document: Document) -> bool:
    return _start(document) is not None


def read(document: Document) -> Captioned:
    start = _start(document)
    assert start
    first_line, separator, token_at = start
    rows = _rows(document, first_line, separator)
    # A further cell in every row is a column. In some rows, it is a separator within a caption.
    has_more_columns = separator == "\t" and all(len(cells) > 2 for _, cells in rows)
    for number, cells in rows:
        token = _TOKEN.fullmatch(cells[token_at].strip()) if len(cells) > token_at else None
        if token is None:
            found = separator.join(cells)
            raise document.error(f"expected name.jpg#0, a tab and a caption, but found {found!r:.80}", number)
        after = cells[token_at + 1 : token_at + 2 if has_more_columns else None]
        yield token[1], separator.join(after or cells[:token_at])


def _start(document: Document) -> tuple[int, str, int] | None:
    """The first line with a token, its separator, and the token's column."""
    for number, line in document.lines[:_TITLE_LINES]:
        for separator in SEPARATORS + " ":
            cells = [cell.strip('" ') for cell in line[:10_000].split(separator)]
            if len(cells) > 1 and _TOKEN.fullmatch(cells[0]):
                return number, separator, 0
            if separator == "\t" and len(cells) > 1 and _TOKEN.fullmatch(cells[1]):
                return number, separator, 1
    return None


def _rows(document: Document, first_line: int, separator: str) -> list[TableRow]:
    """Published files set their quotes off by spaces. One that hugs its text, or is doubled, is a spreadsheet's."""
    quoted = separator != " " and bool(re.search(rf'(^|[{separator}])"(\S|.*"")', document.text, re.MULTILINE))
    return document.rows(Dialect(separator), first_line, quoted)
