"""A patch's id with three check letters, such as 4211kqx: the form that people are shown and write down.

Every collection counts its ids from 0. The letters depend on the photo's regions, so they fit only this patch.
"""

import re
import zlib

from store.errors import InvalidInputError
from store.records import Patch

_LETTERS = "bcdfghjkmnpqrstvwxz"  # They spell no word, and nothing that a spreadsheet takes for a number or a date.
_CHECKED_ID = re.compile(rf"([0-9]{{1,18}})[{_LETTERS}]{{3}}", re.ASCII | re.IGNORECASE)


def checked_id(patch: Patch) -> str:
    check, base = zlib.crc32(b"%d" % patch.id, patch.photo.checksum), len(_LETTERS)
    return f"{patch.id}{''.join(_LETTERS[check // base**place % base] for place in range(3))}"


def number_in(text: str) -> int | None:
    """None if it is no checked id."""
    match = _CHECKED_ID.fullmatch(text)
    return int(match[1]) if match else None


def require_same_patch(patch: Patch, written: str) -> None:
    if checked_id(patch) != written.lower():
        raise InvalidInputError(
            f"{written} is a patch of another collection, or is mistyped. Here, {checked_id(patch)} is in "
            f"{patch.photo.root}/{patch.photo.path}."
        )
