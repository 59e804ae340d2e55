"""Rated pairs, classified words and BLESS's relations, read from a file, a folder or a published name."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from probe.words import catalogue
from probe.words.columns import CLASS_HEADER, PAIR_HEADER, WORD_HEADER, BenchmarkTable, read_columns
from store.errors import InvalidInputError, NotFoundError
from store.inputs.tables import parse_number

RELATIONS = ("coord", "hyper", "mero", "attri", "event", "random-n", "random-v", "random-j")
_PART_OF_SPEECH = re.compile(r"-[nvja]$")
Kind = Literal["pairs", "classes", "relations"]


@dataclass(frozen=True)
class Benchmark:
    """An item is two words, or one for `classes`. Its `gold` is a rating, a class or a relation."""

    name: str
    kind: Kind
    items: list[tuple[str, ...]]
    gold: list[float] | list[str]
    measures: str

    @property
    def words(self) -> set[str]:
        return {word for item in self.items for word in item}


@dataclass(frozen=True)
class ColumnChoice:
    """A header or a number from 1, for a file that has several candidates."""

    score: str | None = None
    label: str | None = None


def load_benchmarks(names: Sequence[str], columns: ColumnChoice | None = None) -> tuple[list[Benchmark], list[str]]:
    """The benchmarks, and why each other file of a folder was passed over.

    Published sets keep their own columns, unless one file is all that is asked for.
    """
    benchmarks, skipped = [], []
    for name in dict.fromkeys(names):
        path = Path(name)
        if path.is_dir():
            found, reasons = _read_folder(path, columns)
            benchmarks += found
            skipped += reasons
        elif path.exists():
            namesakes = sum(Path(other).name == path.name for other in names)
            benchmarks += read_benchmark(path, name if namesakes > 1 else path.name, columns, len(names) == 1)
        elif entries := catalogue.named(name):
            benchmarks += [each for entry in entries for each in read_benchmark(catalogue.fetch(entry), entry.name)]
        else:
            raise NotFoundError(f"'{name}' is no file, folder or published benchmark. See: wordpatch words list")
    return benchmarks, skipped


def _read_folder(folder: Path, columns: ColumnChoice | None) -> tuple[list[Benchmark], list[str]]:
    benchmarks, skipped = [], []
    for file in sorted(folder.rglob("*")):
        if file.is_file() and not any(part.startswith(".") for part in file.relative_to(folder).parts):
            try:
                benchmarks += read_benchmark(file, file.relative_to(folder).as_posix(), columns)
            except InvalidInputError as error:
                skipped.append(str(error))
    if not benchmarks:
        raise InvalidInputError("\n".join([f"{folder} holds no benchmark that can be read.", *skipped[:5]]))
    return benchmarks, skipped


def read_benchmark(path: Path, name: str, columns: ColumnChoice | None = None, insist: bool = False) -> list[Benchmark]:
    """One benchmark, or two for BLESS's relations, which also classify their concepts."""
    table, columns = read_columns(path), columns or ColumnChoice()
    measures = "unstated"
    published = catalogue.recognise(table.digest())
    asked = (columns.score or columns.label) if insist else None
    option = "--score-column" if columns.score else "--class-column"
    if published and (not asked or table.find(asked, option) + 1 == int(published.column)):
        measures = published.measures
        columns = (
            ColumnChoice(label=published.column) if measures == "categorisation" else ColumnChoice(published.column)
        )
    numeric = [column for column in table.data_columns() if table.is_numeric(column)]
    text = [column for column in table.data_columns() if column not in numeric]
    if len(text) < 2 and not (text and columns.label):
        raise InvalidInputError(f"{path} needs two words and a score in each row, or a word and its class.")
    if len(text) == 4 and len(set(table.columns[text[2]]) - set(RELATIONS)) <= 1 < len(set(table.columns[text[2]])):
        return _relations(table, name, text)
    says_class = any(CLASS_HEADER.fullmatch(table.header[column]) for column in text[:2])
    if numeric and not says_class and (columns.score or not columns.label):
        return [_pairs(table, name, text, _choose(table, numeric, columns.score, "--score-column"), measures)]
    if not columns.label and any(PAIR_HEADER.fullmatch(header) for header in table.header):
        raise InvalidInputError(f"{path} has pairs of words, but no column of numbers to score them by.")
    return [_classes(table, name, text, columns.label)]


def _choose(table: BenchmarkTable, candidates: list[int], asked: str | None, option: str) -> int:
    if asked:
        return table.find(asked, option)
    if len(candidates) > 1:
        raise InvalidInputError(
            f"{table.path} has several columns that could be meant: {table.describe(candidates)}. "
            f"Choose one with {option}."
        )
    return candidates[0]


def _words(table: BenchmarkTable, column: int) -> list[str]:
    """Without a suffix such as -n, where every word has one."""
    words = table.columns[column]
    tagged = all(_PART_OF_SPEECH.search(word) for word in words if word)
    return [word[:-2] for word in words] if tagged else words


def _pairs(table: BenchmarkTable, name: str, text: list[int], score: int, measures: str) -> Benchmark:
    headed = sorted((each for each in text if PAIR_HEADER.fullmatch(table.header[each])), key=table.header.__getitem__)
    untagged = [column for column in text if max(map(len, table.columns[column])) > 1]
    first, second = next(choice for choice in (headed, untagged, text) if len(choice) >= 2)[:2]
    if max(first, second) > score > min(first, second):
        raise InvalidInputError(f"{table.path} needs two words and a score in each row, with the words side by side.")
    items: list[tuple[str, ...]] = []
    ratings = []
    rows = zip(table.lines, _words(table, first), _words(table, second), table.columns[score], strict=True)
    for line, left, right, cell in rows:
        if left and right and (rating := parse_number(cell)) is not None:
            items.append((left, right))
            ratings.append(rating)
        elif left or right or cell:
            raise InvalidInputError(
                f"{table.path}, line {line}: expected two words and a number in column {score + 1}, "
                f"but found {left!r}, {right!r} and {cell!r}."
            )
    return Benchmark(name, "pairs", items, ratings, measures)


def _classes(table: BenchmarkTable, name: str, text: list[int], asked: str | None) -> Benchmark:
    asked_for = table.find(asked, "--class-column") if asked else None
    others = [column for column in text if column != asked_for]
    word = max(others, key=lambda column: (bool(WORD_HEADER.fullmatch(table.header[column])), _variety(table, column)))
    rest = [column for column in text if column != word]
    headed = [column for column in rest if CLASS_HEADER.fullmatch(table.header[column])]
    label = _choose(table, headed or rest, asked, "--class-column")
    rows = [row for row in zip(table.lines, _words(table, word), table.columns[label], strict=True) if row[1]]
    if unclassified := next((row for row in rows if not row[2]), None):
        raise InvalidInputError(f"{table.path}, line {unclassified[0]}: {unclassified[1]!r} has no class.")
    labels = [unicodedata.normalize("NFKC", row[2]).lower().rstrip(".") for row in rows]
    if not 1 < len(set(labels)) < len(labels):
        raise InvalidInputError(
            f"{table.path} has no column of scores, and column {label + 1} does not sort its words into classes."
        )
    return Benchmark(name, "classes", [(row[1],) for row in rows], labels, "categorisation")


def _variety(table: BenchmarkTable, column: int) -> int:
    return len(set(table.columns[column]))


def _relations(table: BenchmarkTable, name: str, text: list[int]) -> list[Benchmark]:
    concepts, classes, relations, relata = (table.columns[column] for column in text)
    rows = [row for row, relation in enumerate(relations) if relation in RELATIONS]
    if wrong := sorted(set(range(1, len(relations))) - set(rows)):
        raise InvalidInputError(f"{table.path}, line {table.lines[wrong[0]]}: the relation is none of {RELATIONS}.")
    items = [tuple(_PART_OF_SPEECH.sub("", word) for word in (concepts[row], relata[row])) for row in rows]
    class_of = {item[0]: classes[row] for item, row in zip(items, rows, strict=True)}
    return [
        Benchmark(name, "classes", [(concept,) for concept in class_of], list(class_of.values()), "categorisation"),
        Benchmark(name, "relations", items, [relations[row] for row in rows], "relations"),
    ]
