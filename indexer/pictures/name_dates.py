"""The date that a file's name plainly holds, as cameras, phones, messengers and screenshot tools write it."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import PurePosixPath

from indexer.pictures.metadata import FIRST_YEAR

_DATE = re.compile(
    r"""
    (?<!\d) (?P<year>\d{4}) (?P<mark>[-_.]?) (?P<month>\d\d) (?P=mark) (?P<day>\d\d)
    (?: (?: [-_\ T]? | \ -\ | \ at\ | \ um\  )
        (?P<hour>\d(?=[-_.:h])|[01]\d|2[0-3]) (?P<dot>[-_.:]?) h? (?P<minute>[0-5]\d) (?P=dot) m? (?P<second>[0-5]\d)
        (?:\d{3})? (?:\s?(?P<half>[AP])M\b)?
    )? (?!\d)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_HASH = re.compile(r"(?=\d*[a-f])(?=[a-f]*\d)[\da-f]{10}|[\da-f]{4}(-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE)
_FIRST_DIGITAL_YEAR = 1990  # Eight bare digits that read as an earlier year are more likely a serial number.


def date_in_name(path: str) -> str | None:
    """Only year, month, day is read, since other orders are ambiguous. So is a name with two dates."""
    stem = PurePosixPath(path).stem
    dates = [date for match in _DATE.finditer(stem) if (date := _plain_date(match, stem))]
    return max(dates).isoformat() if len({date.date() for date in dates}) == 1 else None


def _plain_date(match: re.Match[str], stem: str) -> datetime | None:
    year, month, day, hour, minute, second = (
        int(match[name] or 0) for name in ("year", "month", "day", "hour", "minute", "second")
    )
    if not match["mark"] and (year < _FIRST_DIGITAL_YEAR or (not match["hour"] and _HASH.search(stem))):
        return None
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"].upper() == "P")
    with suppress(ValueError):
        date = datetime(year, month, day, hour, minute, second)
        return date if year >= FIRST_YEAR and date < datetime.now() + timedelta(days=2) else None
    return None
