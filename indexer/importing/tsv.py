"""Files with one photo a line. To add a format, write a module like bottom_up.py and list it here."""

import codecs
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from types import ModuleType

from indexer.importing import bottom_up, lxmert, vinvl
from indexer.importing.rows import Decoded, Row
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
        counts = [line.count(b"\t") + 1 for _, line in islice(self._lines(), _LINES_TO_RECOGNISE)]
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

    def space(self, sample: list[Decoded]) -> str:
        return str(self._format.space(sample))

    def rows(self) -> Iterator[Row]:
        for number, line in self._lines():
            key = line[:4096].partition(b"\t")[0].strip(_PADDING).decode(errors="replace")
            yield Row(
                str(self.path), number, key, f"crc32:{zlib.crc32(line):08x}", len(line), partial(self._decode, line)
            )

    def _decode(self, line: bytes) -> Decoded:
        fields = line.split(b"\t", self._format.COLUMNS - 1)  # The limit spares a scan of the last, long field.
        if len(fields) < self._format.COLUMNS:
            raise InvalidInputError(f"it is cut short: {len(fields)} of {self._format.COLUMNS} columns")
        decoded: Decoded = self._format.decode([field.strip(_PADDING) for field in fields])
        return decoded

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        with self.path.open("rb", buffering=1 << 20) as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE_BYTES), b""), start=1):
                if len(line) == MAX_LINE_BYTES:
                    raise TooLargeError(f"{self.path}, line {number} is over the limit of {MAX_LINE_BYTES >> 20} MB.")
                if (line := line.removeprefix(codecs.BOM_UTF8).rstrip()) and not line.startswith(_HEADERS):
                    yield number, line
