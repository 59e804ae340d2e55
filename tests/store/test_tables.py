import pytest

from store.errors import InvalidInputError, TooLargeError
from store.inputs.tables import read_table


@pytest.fixture
def read(tmp_path):
    def run(text, encoding="utf-8", **limits):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return read_table(tmp_path / "t.csv", "caption".__eq__, **limits)

    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        'word,caption\ncat,"a cat, in a café"\n,a dog\n',
        "word,caption\rcat,a cat, in a café\r,a dog",
        'Word, Caption\r\ncat, "a cat, in a café"\r\n\r\nWord, Caption\r\n, a dog\r\n\x1a',
        "sep=;\nMy queries;2024\n;;\nWORD;CAPTION;\ncat;a cat, in a café;\n;;\n;a dog;\n",
        "```csv\nword,caption\ncat,a cat, in a café\n,a dog\n```\n",
        "caption\tnotes\tword\na cat, in a café\tx\tcat\na dog\n",
    ],
)
def test_a_table_is_the_same_however_it_was_saved(read, text, encoding):
    table = read(text, encoding)
    word, caption = table.column("term", "word"), table.column("caption")
    assert [(cells[word], cells[caption]) for _, cells in table.rows] == [("cat", "a cat, in a café"), ("", "a dog")]


def test_one_column_keeps_its_commas_and_rows_know_their_lines(read):
    assert read('caption\n\na cat, asleep\n"a dog,\nawake"\na bus\n').rows == [
        (3, ["a cat, asleep"]),
        (4, ["a dog,\nawake"]),
        (6, ["a bus"]),
    ]


def test_faults_are_named(read):
    assert read("a cat\na dog\n") is None
    with pytest.raises(InvalidInputError, match="line 2: 3 cells under 2 headers"):
        read("caption,word\na cat, asleep,cat\n")
    with pytest.raises(TooLargeError):
        read("caption\na cat\n", max_bytes=5)
