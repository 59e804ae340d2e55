"""A fault in a file of evaluation queries is named by its line."""

import json

import pytest

from service.evaluation.queries_file import read_queries
from service.sent_files import sent_file
from store.errors import InvalidInputError

QUERY = {"caption": "a red cat", "word": "cat", "patch_id": 1}
GOOD = json.dumps(QUERY)
INDENTED = json.dumps([QUERY] * 3, indent=1)


def read_sent(text):
    with sent_file(text.encode(), "mine.json") as path:
        return read_queries(path)


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"{GOOD}\n" * 8 + f"{ninth}\n\n{GOOD}\n{GOOD}"
            for ninth in (f"{GOOD},", f"{GOOD[:-1]},}}", GOOD[:-1], f"{GOOD[:-1]},", GOOD[:-2], GOOD[:18], "{}")
        ),
        *(
            "[\n" + f"{GOOD},\n" * 7 + rest
            for rest in (f"{GOOD},\n]", f"{GOOD},,\n{GOOD}]", f"{GOOD}\n{GOOD}]", f",{GOOD}]", f"{GOOD}\n", "7\n]")
        ),
        *(
            "\n".join([*INDENTED.split("\n")[:8], ninth, *INDENTED.split("\n")[9:]])
            for ninth in ('"word": "cat",,', 'word: "cat",', '"word": "cat"', '"word": "cat,')
        ),
    ],
)
def test_a_fault_on_line_9(text):
    with pytest.raises(InvalidInputError, match=r"^mine.json, line 9: "):
        read_sent(text)


@pytest.mark.parametrize(
    ("text", "lines"),
    [(f"{GOOD}\r\n\r\n{GOOD}", [1, 3]), (f"{INDENTED}\n{GOOD}", [2, 7, 12, 18]), (f"[{GOOD}, {GOOD}]", [None, None])],
)
def test_each_query_knows_its_line(text, lines):
    assert [query.line for query in read_sent(text)] == lines
