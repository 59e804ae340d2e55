import bz2
import gzip
import tracemalloc
import zipfile

import numpy as np
import pytest

from probe.encoders.lookup.vector_files import read_vectors
from probe.words.sources import ListedVectors, open_source
from store.errors import InvalidInputError

ROWS = "cat 1 2.5\nBär -3 4e-1\n"


def read(path, wanted=None):
    return [(word, pytest.approx(vector.tolist())) for word, vector in read_vectors(path, wanted)]


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        "2 2\n" + ROWS,
        "1 2\n" + ROWS,
        "\ufeff9 2\n\n" + ROWS.rstrip(),
        ROWS.replace("\n", " \r\n"),
        ROWS.replace("\n", "\r"),
        ROWS.replace(" ", "\t"),
        ROWS.replace(" ", "  "),
    ],
)
def test_every_layout_reads_alike(tmp_path, text):
    (tmp_path / "v.txt").write_bytes(text.encode())
    assert read(tmp_path / "v.txt") == [("cat", [1, 2.5]), ("Bär", [-3, 0.4])]


def test_compressed_files(tmp_path):
    (tmp_path / "v.gz").write_bytes(gzip.compress(ROWS.encode()))
    (tmp_path / "v.bz2").write_bytes(bz2.compress(ROWS.encode()))
    with zipfile.ZipFile(tmp_path / "v.zip", "w") as archive:
        archive.writestr("v.vec", ROWS)
    for name in ("v.gz", "v.bz2", "v.zip"):
        assert read(tmp_path / name) == [("cat", [1, 2.5]), ("Bär", [-3, 0.4])]
    (tmp_path / "cut.gz").write_bytes(gzip.compress(ROWS.encode())[:-9])
    with pytest.raises(InvalidInputError, match="to its end"):
        read(tmp_path / "cut.gz")


def test_words_may_hold_spaces_and_unwanted_numbers_are_not_parsed(tmp_path):
    (tmp_path / "v.txt").write_text("1990 1 2\n. . . 3 4\n\u00a0 5 6\nbad x y\n", encoding="utf-8")
    assert read(tmp_path / "v.txt", lambda word: word != "bad") == [
        ("1990", [1, 2]),
        (". . .", [3, 4]),
        ("\u00a0", [5, 6]),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a 1.0 2.0\nb 1.0\n", "line 2"),
        ("a 1.0 2.0\nb 1.0 2.0 3.0\n", "line 2"),
        ("a 1.0 2.0\nb nan 2.0\n", "NaN"),
        ("2 2\na \0\0\0\1", "binary"),
        ("some prose\n", "line 1"),
        ("", "no vectors"),
    ],
)
def test_damage_is_named(tmp_path, text, cause):
    (tmp_path / "v.txt").write_text(text)
    with pytest.raises(InvalidInputError, match=cause):
        read(tmp_path / "v.txt")


def test_memory_does_not_grow_with_the_file(tmp_path):
    (tmp_path / "v.txt").write_text("".join(f"w{n} {n} 1 1 1\n" for n in range(10_000)))
    source = open_source(str(tmp_path / "v.txt"))
    tracemalloc.start()
    found = source.look_up({"w9999"}, mean=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.vectors["w9999"][0] == 9999 and found.mean.tolist() == [4999.5, 1, 1, 1]
    assert peak < 300_000


def test_spelling_is_exact_first_then_lower_case_then_folded():
    keys = ["BUSH", "Bush", "bush", "Katze", "ice_cream", "ملك", "void"]
    source = ListedVectors.of("v", {key: np.array([n + 1.0]) * (key != "void") for n, key in enumerate(keys)})
    asked = ["Bush", "bUsh", "katze", "ice cream", "مَلِك", "void"]
    found = {word: keys[int(vector[0]) - 1] for word, vector in source.look_up(asked).vectors.items()}
    assert found == {"Bush": "Bush", "bUsh": "bush", "katze": "Katze", "ice cream": "ice_cream", "مَلِك": "ملك"}
    assert list(source.look_up(asked, exact=True).vectors) == ["Bush"]
