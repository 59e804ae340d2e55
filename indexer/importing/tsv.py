"""Files with one photo a line. To add a format, write a module like bottom_up.py and list it here."""

import codecs
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from types import ModuleType

from indexer.importing import bottom_up, lxmert, vinvl
from indexer.importing.rows import DecodedRow, FeatureRow
from store.errors import InvalidInputError, TooLargeError

FORMATS = {"bottom-up attention": bottom_up, "LXMERT": lxmert, "VinVL": vinvl}
MAX_LINE_BYTES = 128 << 20
_HEADERS = (b"image_id\t", b"img_id\t")
_PADDING = b' "'
_LINES_TO_RECOGNISE = 5


class TsvFile:
    """Known by its number of columns, since split files end in .tsv.0 and the like."""

    def __init__(self, path: Path) -> None:
        self.path, self.size = path, path.stat().st_size
        counts = []
        for number, line in islice(self._lines(), _LINES_TO_RECOGNISE):
            if len(line) == MAX_LINE_BYTES:
                raise TooLargeError(f"{path}, line {number} is over the limit of {MAX_LINE_BYTES >> 20} MB.")
            counts.append(line.count(b"\t") + 1)
        if not counts:
            raise InvalidInputError(f"{path} is empty.")
        by_columns = {module.COLUMNS: module for module in FORMATS.values()}
        columns = max(counts, key=lambda count: (count in by_columns, count))  # A cut row has fewer.
        if columns not in by_columns:
            known = ", ".join(f"{module.COLUMNS} for {name}" for name, module in FORMATS.items())
            raise InvalidInputError(
                f"{path} is no file of features: its lines have {columns} tab-separated "
                f"column{'s' * (columns != 1)}, and there are {known}. If it is an archive, unpack it first."
            )
        self._format: ModuleType = by_columns[columns]

    def space(self, sample: list[DecodedRow]) -> str:
        return str(self._format.space(sample))

    def rows(self) -> Iterator[FeatureRow]:
        for number, line in self._lines():
            key = line[:4096].partition(b"\t")[0].strip(_PADDING).decode(errors="replace")
            if key.endswith(".0") and key[:-2].isdecimal():  # Data frames write the id 42 as 42.0.
                key = key[:-2]
            yield FeatureRow(
                str(self.path), number, key, f"crc32:{zlib.crc32(line):08x}", len(line), partial(self._decode, line)
            )

    def _decode(self, line: bytes) -> DecodedRow:
        if len(line) == MAX_LINE_BYTES:
            raise TooLargeError(f"its line is over the limit of {MAX_LINE_BYTES >> 20} MB")
        fields = line.split(b"\t", self._format.COLUMNS - 1)  # The limit spares a scan of the last, long field.
        if len(fields) < self._format.COLUMNS:
            raise InvalidInputError(f"it is cut short: {len(fields)} of {self._format.COLUMNS} columns")
        decoded: DecodedRow = self._format.decode([field.strip(_PADDING) for field in fields])
        return decoded

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        """Of a line that is over the limit, only its first MAX_LINE_BYTES."""
        with self.path.open("rb", buffering=1 << 20) as file:
            pieces = iter(partial(file.readline, MAX_LINE_BYTES), b"")
            for number, line in enumerate(pieces, start=1):
                if len(line) == MAX_LINE_BYTES:
                    yield number, line
                    while not line.endswith(b"\n"):
                        line = next(pieces, b"\n")
                elif (line := line.removeprefix(codecs.BOM_UTF8).rstrip()) and not line.startswith(_HEADERS):
                    yield number, line
