"""Choosing a video's frames by how much has changed since the last one that was chosen."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter

from indexer.video.decoding import Shown, Video

Pixels = NDArray[np.uint8]
Mask = NDArray[np.bool_]

_SIDE = 320  # Frames are compared at this size. One of its pixels is smaller than anything that the detector finds.
_SECONDS_BETWEEN_LOOKS = 0.075
_WINDOW = 0.45  # From the first change, the frame that differs most within this many seconds is chosen.
_NEARLY_MOST = 0.9
_LEAST_DIFFERENCE = 24  # Of 255. Compression stays below it.
_TIMES_THE_NOISE = 5
_FEWEST_PIXELS = 4
_LARGE_CHANGE = 0.02  # A change of this share of the picture counts even in restless places.
_ABRUPT = 5  # A cut changes this many times more pixels than the look before it did.
_CELL = 8
_FADING = 0.75  # Each second, of a cell's restlessness. Three seconds of change in a row bring it over a half.
_SECONDS_FOR_RESTLESS = 30.0  # After this long, any change counts.


class Pick(NamedTuple):
    """A chosen frame, which stands for the video until `end`."""

    shown: Shown
    end: float
    last: bool
    cut: bool


@dataclass(frozen=True)
class _Look:
    shown: Shown
    pixels: Pixels
    changed: Mask
    cuts: int  # How many the video has had so far.

    @property
    def amount(self) -> int:
        return int(np.count_nonzero(self.changed))


class _Restlessness:
    """The cells that keep changing from second to second, such as those of a clock or of leaves."""

    def __init__(self, pixels: Pixels) -> None:
        self._pixels, self._levels = pixels, np.zeros(1)
        self._calm: Mask | None = None

    def add_second(self, pixels: Pixels) -> None:
        changed = _changed(self._pixels, pixels)
        rows, columns = (np.arange(0, length, _CELL) for length in changed.shape)
        cells = np.logical_or.reduceat(np.logical_or.reduceat(changed, rows), columns, axis=1)
        before = self._levels if self._levels.shape == cells.shape else 0
        self._pixels, self._levels = pixels, _FADING * before + (1 - _FADING) * cells
        self._calm = maximum_filter(self._levels, size=3) < 0.5

    def count_calm(self, changed: Mask) -> int:
        """How many of those pixels lie elsewhere."""
        rows, columns = np.nonzero(changed)
        if self._calm is None or changed.shape != self._pixels.shape[:2]:
            return len(rows)
        return int(np.count_nonzero(self._calm[rows // _CELL, columns // _CELL]))


def picks(video: Video, start: float = 0.0, reached: Callable[[float], None] = lambda time: None) -> Iterator[Pick]:
    """The first frame from `start` on, and each that shows something new. `reached` hears of every second."""
    frames = video.frames(start)
    if (shown := next(frames, None)) is None:
        return
    reference = before = video.thumbnail(shown, _SIDE)
    chosen = _Look(shown, reference, _changed(reference, reference), cuts=0)
    restless, looked, opened = _Restlessness(reference), shown.time, shown.time
    best: _Look | None = None
    most, motion, cuts, cuts_before = 0, 1.0, 0, 0
    for shown in frames:
        if shown.time - looked < _SECONDS_BETWEEN_LOOKS:
            continue
        if best and shown.time - opened > _WINDOW:
            yield Pick(chosen.shown, best.shown.time, False, chosen.cuts > cuts_before)
            cuts_before, chosen, best = chosen.cuts, best, None
        pixels = video.thumbnail(shown, _SIDE)
        if int(shown.time) > int(looked):
            restless.add_second(pixels)
            reached(shown.time)
        motion_before, motion, before = motion, float(_changed(before, pixels).mean()), pixels
        cuts += motion >= _LARGE_CHANGE and motion > motion_before * (1.5 if motion > 0.5 else _ABRUPT)
        looked, look = shown.time, _Look(shown, pixels, _changed(chosen.pixels, pixels), cuts)
        if best is None and _is_news(look, restless, shown.time - chosen.shown.time):
            best, opened, most = look, shown.time, look.amount
        elif best and look.amount >= _NEARLY_MOST * (most := max(most, look.amount)):
            best = look
    if best:
        yield Pick(chosen.shown, best.shown.time, False, chosen.cuts > cuts_before)
        cuts_before, chosen = chosen.cuts, best
    yield Pick(chosen.shown, shown.end, True, chosen.cuts > cuts_before)


def _changed(before: Pixels, now: Pixels) -> Mask:
    """The pixels that differ by more than the noise, once a change of exposure is taken out."""
    if before.shape != now.shape:
        return np.ones(now.shape[:2], bool)
    sample, sample_before = now[::4, ::4].astype(np.float32), before[::4, ::4].astype(np.float32)
    gain = np.float32(np.median((sample + 1) / (sample_before + 1)).clip(0.5, 2))
    red, green, blue = np.abs(now - (gain * before).clip(max=255)).transpose(2, 0, 1)
    difference = np.maximum(np.maximum(red, green), blue)
    noise = min(float(np.median(difference[::4, ::4])), _LEAST_DIFFERENCE / 2)  # After a cut, most of it differs.
    changed: Mask = difference > max(_LEAST_DIFFERENCE, _TIMES_THE_NOISE * noise)
    return changed


def _is_news(look: _Look, restless: _Restlessness, seconds: float) -> bool:
    if look.amount < _FEWEST_PIXELS:
        return False
    if look.amount >= _LARGE_CHANGE * look.changed.size or seconds >= _SECONDS_FOR_RESTLESS:
        return True
    return restless.count_calm(look.changed) >= _FEWEST_PIXELS
