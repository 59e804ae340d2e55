"""An export's files as one stream."""

import io
import time
import zipfile
from collections.abc import Iterable, Iterator

from service.datasets.export import File

_PIECE_BYTES = 1 << 18


def zipped(files: Iterable[File]) -> Iterator[bytes]:
    """A ZIP archive, piece by piece."""
    stream, now = _Stream(), time.localtime()[:6]
    with zipfile.ZipFile(stream, "w") as archive:
        for name, pieces in files:
            if name.endswith("/"):
                archive.mkdir(name, mode=0o755)
                continue
            entry = zipfile.ZipInfo(name, now)
            entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o100644 << 16
            with archive.open(entry, "w") as member:
                for piece in pieces:
                    member.write(piece)
                    yield stream.take()
    yield stream.take()


def joined(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes in fewer pieces."""
    waiting = bytearray()
    for piece in pieces:
        waiting += piece
        if len(waiting) >= _PIECE_BYTES:
            yield bytes(waiting)
            waiting.clear()
    yield bytes(waiting)


class _Stream(io.RawIOBase):
    """It cannot seek, so zipfile never goes back to what has been taken."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, piece: bytes) -> int:  # type: ignore[override]
        self._pieces.append(bytes(piece))
        return len(piece)

    def take(self) -> bytes:
        taken, self._pieces = b"".join(self._pieces), []
        return taken
