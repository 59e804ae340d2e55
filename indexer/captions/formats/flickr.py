"""Flickr's token files: `name.jpg#0`, a tab, the caption. Spreadsheets save them with quotes or another separator."""

import re

from indexer.captions.formats.document import Captioned, Document
from store.inputs.tables import Dialect

_TOKEN = re.compile(r'([^\t,;|"]+\.[\w.]+)#\d+')
_FIRST_CELL = re.compile(rf'[" ]*{_TOKEN.pattern}(?: *")?(?P<separator> *[\t|;,]| )')
_TITLE_LINES = 10


def recognises(document: Document) -> bool:
    return bool(_starts(document))


def read(document: Document) -> Captioned:
    first_line, separator = _starts(document)[0]
    # Published files set their quotes off by spaces. One that hugs its text, or is doubled, is a spreadsheet's.
    quoted = separator != " " and bool(re.search(rf'(^|[{separator}])"(\S|.*"")', document.text, re.MULTILINE))
    rows = document.rows(Dialect(separator), first_line, quoted)
    # A further cell in every row is a column. In some rows, it is a separator within a caption.
    stop = 2 if separator == "\t" and all(len(cells) > 2 for _, cells in rows) else None
    for line, cells in rows:
        if not (token := _TOKEN.fullmatch(cells[0].strip())):
            raise document.error(f"expected name.jpg#0, a tab and a caption, not {separator.join(cells)!r:.80}", line)
        yield token[1], separator.join(cells[1:stop])


def _starts(document: Document) -> list[tuple[int, str]]:
    """The first lines that start with a token, each with the separator that follows it."""
    found = ((number, _FIRST_CELL.match(line[:1000])) for number, line in document.lines[:_TITLE_LINES])
    return [(number, match["separator"][-1]) for number, match in found if match]
