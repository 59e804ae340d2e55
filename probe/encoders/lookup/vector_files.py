"""GloVe, word2vec and fastText text files, a line at a time, so that millions of words never fill memory."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from store.errors import InvalidInputError, NotFoundError
from store.records import Floats

_HEADER = re.compile(r"\d+ (\d+)")
_DECIMAL = re.compile(r"[-+]?\d*\.\d+([eE][-+]?\d+)?")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
_FORM = "Each line of a GloVe, word2vec or fastText text file is a word and its numbers, separated by spaces."


def read_vectors(path: Path, wanted: Callable[[str], bool] | None = None) -> Iterator[tuple[str, Floats]]:
    """Each word and its vector, in the file's order. Numbers are parsed only for the words that are `wanted`.

    A header's word count is ignored, since published files get it wrong. A word may hold spaces, as in GloVe 840B.
    """
    width = rows = 0
    for number, line in _lines(path):
        if not width:
            header = _HEADER.fullmatch(" ".join(line.split()))
            width = int(header[1]) if header else _trailing_numbers(line)
            if not width:
                raise InvalidInputError(f"{path}, line {number}: no vector is there. {_FORM}")
            if header:
                continue
        if line.count(" ") == width and "  " not in line[:80]:
            word, _, values = line.partition(" ")
        else:
            word, values = _split_unusual(line, width, f"{path}, line {number}")
        rows += 1
        if word and (wanted is None or wanted(word)):
            yield word, _parse(values, width, f"{path}, line {number}")
    if not rows:
        raise InvalidInputError(f"{path} holds no vectors. {_FORM}")


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    if not path.is_file():
        raise NotFoundError(f"There is no file of vectors at {path}.")
    try:
        # word2vec cuts long words in the middle of a character, so bad bytes are no reason to stop.
        with io.TextIOWrapper(_open(path), encoding="utf-8-sig", errors="replace") as file:
            for number, line in enumerate(file, start=1):
                if "\0" in line:
                    raise InvalidInputError(
                        f"{path} is not UTF-8 text. Save it as that; for a binary model, use its .vec or .txt form."
                    )
                if line := line.replace("\t", " ").rstrip(" \n"):
                    yield number, line
    except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InvalidInputError(f"{path} cannot be read to its end: {error}") from error


def _open(path: Path) -> IO[bytes]:
    if path.suffix.lower() != ".zip":
        openers: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
        file: IO[bytes] = openers.get(path.suffix.lower(), open)(path, "rb")
        return file
    with zipfile.ZipFile(path) as archive:
        names = [member.filename for member in archive.infolist() if not member.is_dir()]
        if len(names) != 1:
            raise InvalidInputError(f"{path} holds {len(names)} files ({', '.join(names[:6])}). Unpack the one to use.")
        return archive.open(names[0])


def _fields(line: str) -> list[str]:
    """Not str.split(), which also splits at the no-break spaces that are words in these files."""
    return [field for field in line.split(" ") if field]


def _trailing_numbers(line: str) -> int:
    after_word = _fields(line)[:0:-1]
    return next((count for count, field in enumerate(after_word) if not _NUMBER.fullmatch(field)), len(after_word))


def _split_unusual(line: str, width: int, place: str) -> tuple[str, str]:
    """A line with padding or with spaces in its word, or else a damaged one."""
    fields = _fields(line)
    word = fields[:-width]
    if not (word or (len(fields) == width and line[0] == " ")) or (len(word) > 1 and _DECIMAL.fullmatch(word[-1])):
        raise InvalidInputError(f"{place}: expected a word and {width} numbers, but found {len(fields) - 1}. {_FORM}")
    return " ".join(word), " ".join(fields[-width:])


def _parse(values: str, width: int, place: str) -> Floats:
    try:
        with np.errstate(over="ignore"):
            vector = np.array(values.split(" "), dtype=np.float32)
    except ValueError as error:
        raise InvalidInputError(f"{place}: expected a word and {width} numbers ({error}). {_FORM}") from error
    if not np.isfinite(vector).all():
        raise InvalidInputError(f"{place}: a number is NaN or infinite.")
    return vector
