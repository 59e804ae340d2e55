"""What every format of features is read into."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pybase64
from numpy.typing import NDArray

from store.errors import InvalidInputError

Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class DecodedRow:
    """One photo as its file has it. `boxes` is (regions, 4) and `features` is (regions, width).

    Classes and attributes are names, numbers from 0, or not known.
    """

    boxes: Array
    features: Array
    width: int = 0
    height: int = 0
    confidences: Array | None = None
    classes: Array | list[str] | None = None
    attributes: Array | list[str] | None = None


@dataclass(frozen=True)
class FeatureRow:
    """Decoded only on demand, so that a resumed import passes quickly over what it has. `size` is in bytes."""

    file: str
    line: int | None
    key: str
    fingerprint: str
    size: int
    decode: Callable[[], DecodedRow]


def unpack(field: bytes | str, dtype: str, rows: int, name: str, columns: int | None = None) -> Array:
    """A base64 field as `rows` rows. With the standard library, decoding would be a third of an import's time."""
    if field[:2] == b"b'":  # The original writers, run under Python 3.
        field = field[2:-1]
    try:
        values = np.frombuffer(pybase64.b64decode(field, validate=True), dtype)
    except ValueError:
        raise InvalidInputError(f"its {name} are cut short or are not base64") from None
    columns = columns or len(values) // max(rows, 1)
    if len(values) != rows * columns:
        raise InvalidInputError(f"its {name} are cut short or too long: {len(values):,} values for {rows} boxes")
    return values.reshape(rows, columns)


def whole_number(field: Any, name: str) -> int:
    try:
        number = float(field)
    except (ValueError, TypeError):
        number = -1.0
    if not (number.is_integer() and 0 <= number < 1 << 31):
        shown = field.decode(errors="replace") if isinstance(field, bytes) else field
        raise InvalidInputError(f"its {name} is {shown!r:.40}, not a whole number")
    return int(number)
