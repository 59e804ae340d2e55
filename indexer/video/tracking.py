"""Following each object from frame to frame, by its place and its looks. No query is involved."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from store import Collection, Photo, Regions
from store.boxes import leaders_of, overlaps
from store.events import LONGEST_GAP, ROWS_PER_FRAME
from store.records import IMAGE_TEXT, Floats, Frame, Ids, Name
from store.vectors import unit

# Cosines, once the mean of the frames' regions is taken out.
_SAME_KIND = 0.4
_SAME_LOOKS = 0.7
# A track must not pass to the background when its object leaves. So the first cosine rises by this much for each
# doubling or halving of the confidence after the first, and a box with under half its object's confidence is ignored.
_DOUBT = 0.15
_SAME_SCENE = 0.88  # The cosine of two frames' own embeddings.
_REACH = 1.5  # How far a thing may be from where it was expected, in its own sides.
_ON_THE_SPOT = 4.0  # The weight of being within half a side of there, which decides among things that look alike.
_LEAST_SIDE = 0.08  # Of the frame's side, added to a thing's: small things move many times their size.
_SECONDS_HIDDEN = 1.5  # What was missing for longer must be back in its place, and look the same.
_IN_PLACE = 0.7
_AT_EDGE, _STILL_COVERED = 0.02, 0.7  # Shares of the frame's side, and of the earlier box.

Size = tuple[int, int]


class _Regions(NamedTuple):
    """Of one frame. `kinds` are the detector's features, and `looks` the embedder's if there is one."""

    boxes: Floats
    confidences: Floats
    kinds: Floats
    looks: Floats

    @classmethod
    def of(cls, regions: Regions) -> Self:
        embedding = regions.embeddings.get(IMAGE_TEXT)
        kinds, looks = regions.features, embedding.regions if embedding else regions.features
        return cls(regions.boxes.copy(), regions.confidences.copy(), unit(kinds), unit(looks))

    @property
    def centres(self) -> Floats:
        return (self.boxes[:, :2] + self.boxes[:, 2:]) / 2

    @property
    def sides(self) -> Floats:
        sides: Floats = np.sqrt((self.boxes[:, 2:] - self.boxes[:, :2]).clip(min=1).prod(axis=1))
        return sides


@dataclass(frozen=True)
class _Seen:
    frame: Frame
    regions: _Regions


class Tracker:
    """Gives a video's detected frames, in their order, their numbers, tracks and scenes."""

    def __init__(self) -> None:
        self._recent: deque[_Seen] = deque(maxlen=LONGEST_GAP + 2)  # The oldest only gives history.
        self._scene: Floats | None = None

    @classmethod
    def after(cls, collection: Collection, video: Name, count: int) -> Self:
        """As it was after that many stored frames."""
        tracker = cls()
        for number in range(max(count - LONGEST_GAP - 2, 0), count):
            if (photo := collection.find(*video, number)) and photo.frame:
                tracker._recent.append(_Seen(photo.frame, _Regions.of(collection.regions(photo))))
        if tracker._recent and (first := collection.find(*video, tracker._recent[-1].frame.scene)):
            tracker._scene = _whole(collection.regions(first))
        return tracker

    def follow(self, photo: Photo, regions: Regions) -> Frame:
        assert photo.frame
        before = self._recent[-1].frame if self._recent else None
        frame, now = replace(photo.frame, number=before.number + 1 if before else 0), _Regions.of(regions)
        leaders = leaders_of(now.boxes, now.confidences)
        tracks = frame.number * ROWS_PER_FRAME + leaders
        for track, leader in self._matches(frame, now, leaders, (photo.width, photo.height)):
            tracks[leaders == leader] = track
        whole = _whole(regions)
        if before and not frame.cut and whole is not None and self._scene is not None:
            scene = before.scene if whole @ self._scene >= _SAME_SCENE else frame.number
        else:
            scene = frame.number
        self._scene = whole if scene == frame.number else self._scene
        self._recent.append(_Seen(replace(frame, scene=scene, tracks=tuple(tracks.tolist())), now))
        return self._recent[-1].frame

    def _matches(self, frame: Frame, now: _Regions, leaders: Ids, size: Size) -> list[tuple[int, int]]:
        """Pairs of a track and the leading row of the object that continues it, for the greatest sum of fits."""
        objects, fits, recent = np.unique(leaders), dict[int, Floats](), list(self._recent)
        for at in reversed(range(len(recent))[-LONGEST_GAP - 1 :]) if len(objects) else ():
            seen, tracks = recent[at], np.array(recent[at].frame.tracks)
            if not (open_tracks := set(seen.frame.tracks) - fits.keys()):
                continue
            cut = frame.cut or any(each.frame.cut for each in recent[at + 1 :])
            speeds, surest = _speeds(seen, recent[at - 1] if at else None), _surest(tracks, recent)
            pairs = _fits(seen, speeds, surest, frame.time, now, size, cut)
            pairs *= np.outer(_telling(seen.regions, tracks), _telling(now, leaders))
            by_object = np.stack([pairs[:, leaders == leader].max(axis=1) for leader in objects], axis=1)
            fits |= {
                track: by_object[tracks == track].max(axis=0) / (len(recent) - at) for track in sorted(open_tracks)
            }
        if not fits:
            return []
        table, tracks_in_order = np.array(list(fits.values())), list(fits)
        rows, columns = linear_sum_assignment(table, maximize=True)
        return [(tracks_in_order[r], objects[c]) for r, c in zip(rows, columns, strict=True) if table[r, c] > 0]


def _fits(seen: _Seen, speeds: Floats, surest: Floats, time: float, now: _Regions, size: Size, cut: bool) -> Floats:
    """(regions then, regions now): 0 for two that cannot be one object. Confident ones weigh more."""
    then, side = seen.regions, np.sqrt(size[0] * size[1])
    kinds, looks = _cosines(then.kinds, now.kinds), _cosines(then.looks, now.looks)
    moves = now.centres[None] - then.centres[:, None]
    expected = (_camera_move(looks, moves), speeds[:, None] * (time - seen.frame.time))
    missed_by = np.minimum(*(np.linalg.norm(moves - each, axis=2) for each in expected))
    larger, smaller = np.maximum.outer(then.sides, now.sides), np.minimum.outer(then.sides, now.sides)
    # What comes into view grows from an edge. Its track must pass to all of it, and not to its front.
    entering = (_edges(then, size)[:, None] & _edges(now, size)).any(axis=2) & (now.sides > then.sides[:, None])
    entering &= overlaps(then.boxes, now.boxes) * np.square(larger / smaller) > _STILL_COVERED
    missed_by, smaller = np.where(entering, 0, missed_by), np.where(entering, larger, smaller)
    nearness = 1 - missed_by / (_REACH * (larger + _LEAST_SIDE * side))
    sure_then, sure_now = (each.confidences.clip(min=1e-6) for each in (then, now))
    rise = np.where(entering, 1, sure_now / sure_then[:, None])
    doublings = np.log2(np.maximum(surest[:, None] / sure_now, rise))
    margins = kinds - _SAME_KIND - _DOUBT * (doublings - 1).clip(min=0)
    possible = (margins > 0) & (nearness > 0)
    nearness += _ON_THE_SPOT * (1 - 2 * missed_by / larger).clip(min=0)
    if cut or time - seen.frame.end > _SECONDS_HIDDEN:
        possible &= (looks > _SAME_LOOKS) & (overlaps(then.boxes, now.boxes) > _IN_PLACE)
    fits: Floats = (
        possible * np.sqrt(np.outer(sure_then, sure_now)) * margins * (1 + looks) * nearness * smaller / larger
    )
    return fits


def _edges(regions: _Regions, size: Size) -> NDArray[np.bool_]:
    """(regions, 4): which edges of the frame each box reaches."""
    near: NDArray[np.bool_] = np.abs(regions.boxes / (size * 2) - (0, 0, 1, 1)) < _AT_EDGE
    return near


def _surest(tracks: Ids, recent: Sequence[_Seen]) -> Floats:
    """Each track's highest confidence of late. As an object leaves, its own falls to that of the background."""
    own = [np.where(tracks[:, None] == each.frame.tracks, each.regions.confidences, 0) for each in recent]
    surest: Floats = np.hstack(own).max(axis=1)
    return surest


def _telling(regions: _Regions, objects: Ids) -> NDArray[np.bool_]:
    """Which regions have at least half the confidence of their object's best."""
    best = np.where(objects[:, None] == objects, regions.confidences, 0).max(axis=1)
    telling: NDArray[np.bool_] = 2 * regions.confidences >= best
    return telling


def _camera_move(looks: Floats, moves: Floats) -> Floats:
    """The median move of the regions that are each other's likest."""
    rows = np.flatnonzero(looks.argmax(axis=0)[likest := looks.argmax(axis=1)] == np.arange(len(looks)))
    median: Floats = np.median(moves[rows, likest[rows]], axis=0)
    return median


def _speeds(seen: _Seen, before: _Seen | None) -> Floats:
    """Of each region's track, in pixels a second. 0 for one that was not in the frame before."""
    speeds = np.zeros((len(seen.frame.tracks), 2), np.float32)
    if before:
        then, now = (
            dict(zip(each.frame.tracks[::-1], each.regions.centres[::-1], strict=True)) for each in (before, seen)
        )
        for row, track in enumerate(seen.frame.tracks):
            speeds[row] = (now[track] - then.get(track, now[track])) / (seen.frame.time - before.frame.time)
    return speeds


def _cosines(first: Floats, second: Floats) -> Floats:
    """Regions of one video have much in common, which would hide what tells them apart."""
    mean = np.concatenate([first, second]).mean(axis=0)
    return unit(first - mean) @ unit(second - mean).T


def _whole(regions: Regions) -> Floats | None:
    embedding = regions.embeddings.get(IMAGE_TEXT)
    return unit(embedding.photo) if embedding else None
