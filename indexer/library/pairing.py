"""Deciding which copy is which, when several photos with the same bytes have moved."""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from store.records import normal_form

_LONGEST_TAIL = 4


class Copy(NamedTuple):
    file: str
    stamp: str


def pair_copies(before: Sequence[Copy], after: Sequence[Copy]) -> dict[str, str]:
    """For as many files of `after` as can have one, the file of `before` that it most likely was."""
    pairs: dict[str, str] = {}
    for likeness in _likenesses():
        paired = set(pairs.values())
        waiting: dict[Hashable, deque[str]] = defaultdict(deque)
        for copy in sorted(copy for copy in before if copy.file not in paired):
            waiting[likeness(copy)].append(copy.file)
        if not waiting:
            break
        for copy in sorted(after):
            if copy.file not in pairs and (alike := waiting.get(likeness(copy))):
                pairs[copy.file] = alike.popleft()
    return pairs


def spelling(path: str) -> str:
    """Equal for paths that some file systems take for the same."""
    return normal_form(path).casefold()


def _likenesses() -> Iterator[Callable[[Copy], Hashable]]:
    """The most telling first. A move keeps the date, and the end of the path if a folder was moved."""
    for depth in range(_LONGEST_TAIL, 0, -1):
        yield from _by_tail(depth)
    yield lambda copy: (copy.stamp, os.path.dirname(copy.file))
    yield lambda copy: copy.stamp
    yield lambda copy: os.path.dirname(copy.file)
    yield lambda copy: None


def _by_tail(depth: int) -> Iterator[Callable[[Copy], Hashable]]:
    def tail(copy: Copy) -> Hashable:
        return tuple(spelling(copy.file).split(os.sep)[-depth:])

    yield lambda copy: (tail(copy), copy.stamp)
    yield tail
