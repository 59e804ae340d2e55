"""The dates of a filter, which may stop at the year, the month or the day."""

import re
from datetime import datetime

_FORM = re.compile(r"\d{4}(-\d\d(-\d\d([T ]\d\d:\d\d(:\d\d)?)?)?)?", re.ASCII)
_EARLIEST, _LATEST = "0001-01-01T00:00:00", "9999-12-31T23:59:59"


def checked_date(text: str) -> str:
    try:
        if _FORM.fullmatch(text) and datetime.fromisoformat(text + _EARLIEST[len(text) :]):
            return text.replace(" ", "T")
    except ValueError:
        pass
    raise ValueError("give a date such as 2024, 2024-07, 2024-07-01 or 2024-07-01T18:30")


def first_moment(date: str | None) -> str | None:
    return date and date + _EARLIEST[len(date) :]


def last_moment(date: str | None) -> str | None:
    """Times are compared as text, so the 31st closes any month."""
    return date and date + _LATEST[len(date) :]
