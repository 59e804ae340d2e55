"""One .npz file a photo, as bottom-up-attention.pytorch and OpenVQA have them. Labels lie in a pickle, `info`."""

import pickle
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from indexer.importing.rows import Array, DecodedRow, FeatureRow, whole_number
from store.errors import InvalidInputError

MAX_UNPACKED_BYTES = 256 << 20
_UNREADABLE = (
    *(OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error),
    *(pickle.UnpicklingError, ImportError, AttributeError, TypeError),
)


class NpzFiles:
    def __init__(self, files: Mapping[Path, str], allow_pickle: bool) -> None:
        """`files` gives each file's key."""
        self._files, self._allow_pickle = files, allow_pickle
        self.path = next(iter(files)).parent
        self.size = sum(map(_size, files))
        self.has_unread_labels = False

    def space(self, sample: list[DecodedRow]) -> str:
        return "bottom-up-npz"

    def rows(self) -> Iterator[FeatureRow]:
        for file, key in self._files.items():
            yield FeatureRow(str(file), None, key, _fingerprint(file), _size(file), partial(self._decode, file))

    def _decode(self, file: Path) -> DecodedRow:
        try:
            with zipfile.ZipFile(file) as zipped:  # Also keeps np.load from taking a bare pickle for an .npz.
                if sum(member.file_size for member in zipped.infolist()) > MAX_UNPACKED_BYTES:
                    raise InvalidInputError(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB")
            with np.load(file, allow_pickle=self._allow_pickle) as arrays:
                return self._read(arrays)
        except _UNREADABLE as error:
            if "allow_pickle" in str(error):
                raise InvalidInputError("its arrays are pickled; if you trust it, pass --allow-pickle") from None
            raise InvalidInputError(f"it is cut short or no .npz file ({error})") from None

    def _read(self, arrays: Mapping[str, Array]) -> DecodedRow:
        info = arrays["info"].item() if self._allow_pickle and "info" in arrays else {}
        self.has_unread_labels |= "info" in arrays and not self._allow_pickle

        def first(*names: str) -> Any:
            return next((source[name] for source in (arrays, info) for name in names if name in source), None)

        def numbers(dtype: type, *names: str) -> Array | None:
            return None if (values := first(*names)) is None else np.asarray(values, dtype)

        boxes, features = numbers(np.float32, "bbox", "boxes"), numbers(np.float32, "x", "features", "feat")
        if boxes is None or features is None:
            raise InvalidInputError(f"it needs the arrays x and bbox, and has: {', '.join(arrays) or 'none'}")
        if boxes.ndim != 2 or features.ndim != 2:
            raise InvalidInputError(
                f"x and bbox must have a row a region, not the shapes {features.shape}, {boxes.shape}"
            )
        if features.shape[0] != len(boxes) == features.shape[1]:  # OpenVQA stores a column for each region.
            features = np.ascontiguousarray(features.T)
        width, height = (first(f"image_{side[0]}", f"image_{side}") for side in ("width", "height"))
        return DecodedRow(
            boxes=boxes,
            features=features,
            width=0 if width is None else whole_number(width.item() if np.ndim(width) else width, "width"),
            height=0 if height is None else whole_number(height.item() if np.ndim(height) else height, "height"),
            confidences=numbers(np.float32, "objects_conf"),
            classes=numbers(np.int64, "objects_id"),
            attributes=numbers(np.int64, "attrs_id"),
        )


def _size(file: Path) -> int:
    return file.stat().st_size if file.is_file() else 0


def _fingerprint(file: Path) -> str:
    """From the checksums that the archive lists, so nothing is unpacked."""
    try:
        with zipfile.ZipFile(file) as zipped:
            return f"crc32:{zlib.crc32(str([member.CRC for member in zipped.infolist()]).encode()):08x}"
    except _UNREADABLE:
        return "unreadable"
