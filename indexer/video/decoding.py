"""Opening a video file, and reading its frames as a player shows them."""

import hashlib
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import BinaryIO, NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import Colorspace, VideoReformatter
from numpy.typing import NDArray
from PIL import Image

from indexer.pictures.limits import require_size
from indexer.pictures.metadata import parse_date
from indexer.pictures.picture import Picture, fitted
from indexer.video.colours import as_displayed
from store.errors import InvalidInputError

MAX_PIXELS = 8192 * 8192
# FFmpeg goes by content, and a playlist under a video's name would make it open other files and addresses.
_OPTIONS = {"format_whitelist": "mov,matroska,avi,mpegts", "protocol_whitelist": "none"}
_DATE_TAGS = ("com.apple.quicktime.creationdate", "creation_time", "date_recorded", "date")  # The first is local time.
_UNSET_DATES = ("1904-01-01", "1970-01-01")
_UNSPECIFIED = 2
_HD_SIDE = 720
_SEEK_MARGINS = (0, 2, 30)  # A seek may land on a key frame that is shown later than was asked.
_PACKETS_DIGESTED = 256
# By the signs of a display matrix's a, b, c and d, which send the pixel x, y to ax + cy, bx + dy.
_TURNS = {
    (-1, 0, 0, 1): Image.Transpose.FLIP_LEFT_RIGHT,
    (1, 0, 0, -1): Image.Transpose.FLIP_TOP_BOTTOM,
    (-1, 0, 0, -1): Image.Transpose.ROTATE_180,
    (0, 1, -1, 0): Image.Transpose.ROTATE_270,
    (0, -1, 1, 0): Image.Transpose.ROTATE_90,
    (0, 1, 1, 0): Image.Transpose.TRANSPOSE,
    (0, -1, -1, 0): Image.Transpose.TRANSVERSE,
}


class Shown(NamedTuple):
    """A decoded frame, and the seconds from and until which a player shows it, to the millisecond."""

    frame: av.VideoFrame
    time: float
    end: float


class _Input:
    """Keeps a failed or interrupted read for `check` to raise. FFmpeg would take it for damage, or for the end."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self.seek, self.tell = stream, stream.seek, stream.tell
        self._error: BaseException | None = None

    def read(self, size: int) -> bytes:
        try:
            return b"" if self._error else self._stream.read(size)
        except BaseException as error:
            self._error = error
            return b""

    def check(self) -> None:
        if self._error:
            raise self._error


class Video:
    """`duration` is the one that the file states, or 0."""

    def __init__(self, container: InputContainer, source: _Input) -> None:
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.disposition & av.stream.Disposition.attached_pic:
            raise InvalidInputError("the file has no video track")
        if stream.codec_context is None:
            raise InvalidInputError("the video's codec is not known")
        require_size(stream.width, stream.height, MAX_PIXELS)
        stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        stream.thread_type = "AUTO"
        self._container, self._stream, self._shrinker = container, stream, VideoReformatter()
        self._source = source
        self._pixel_shape = stream.sample_aspect_ratio or 1
        self._zero = (container.start_time or 0) / av.time_base
        own = (stream.duration or 0) * (stream.time_base or 0)
        self.duration = float(own or (container.duration or 0) / av.time_base)
        tags = {name.lower(): value for name, value in (stream.metadata | container.metadata).items()}
        dates = (parse_date(tags.get(name)) for name in _DATE_TAGS)
        self.taken = next((date for date in dates if date and not date.startswith(_UNSET_DATES)), None)

    def frames(self, start: float = 0.0) -> Iterator[Shown]:
        """From that time on. Damaged parts are passed over. A start of 0 needs a video that has just been opened."""
        frames: Iterator[Shown] = iter(())
        for target in [*(start - margin for margin in _SEEK_MARGINS if margin < start), 0]:
            if start:
                with suppress(av.FFmpegError):  # Decoding then goes on from where it is.
                    self._container.seek(math.floor((target + self._zero) * av.time_base))
            first = list(islice(frames := self._decoded(from_start=not target), 1))
            frames = chain(first, frames)
            if first and first[0].time <= start:
                break
        return (each for each in frames if each.time >= start)

    def picture_at(self, time: float) -> Picture:
        if (shown := next(self.frames(time), None)) is None or shown.time != time:
            raise InvalidInputError(f"the video has no frame at {time} seconds")
        return self.picture(shown)

    def picture(self, shown: Shown) -> Picture:
        """Upright, with square pixels, in 8-bit RGB. Any thread may call this, even once the file is closed."""
        frame = shown.frame
        width = max(round(frame.width * self._pixel_shape), 1)
        require_size(width, frame.height, MAX_PIXELS)
        assumed = frame.colorspace == _UNSPECIFIED and min(frame.width, frame.height) >= _HD_SIDE
        rgb = frame.reformat(width, None, "rgb24", Colorspace.ITU709 if assumed else None, interpolation="BICUBIC")
        image = as_displayed(Image.fromarray(rgb.to_ndarray()), frame.color_trc, frame.color_primaries)
        if (turn := _turn_of(frame)) is not None:
            image = image.transpose(turn)
        return Picture(image, *image.size, self.taken)

    def thumbnail(self, shown: Shown, longest: int) -> NDArray[np.uint8]:
        """(rows, columns, 3), as the frame is stored."""
        size = fitted((shown.frame.width, shown.frame.height), longest)
        small = self._shrinker.reformat(shown.frame, *size, "rgb24", interpolation="AREA", threads=1)
        return small.to_ndarray().astype(np.uint8, copy=False)

    def digest(self) -> str:
        """Of its length and its first frames as they are encoded, which an edit of the metadata leaves alone."""
        packets = islice(filter(None, self._packets()), _PACKETS_DIGESTED)
        digest = hashlib.sha256(b"%d" % round(self.duration))
        for packet in packets:
            digest.update(bytes(packet))
        return digest.hexdigest()[:32]

    def _decoded(self, from_start: bool) -> Iterator[Shown]:
        """A frame's time must not depend on where decoding began, as FFmpeg's best guess does."""
        usual, before = 1 / float(self._stream.guessed_rate or 25), -math.inf
        tick, has_pts = float(self._stream.time_base or 0), self._container.format.name != "avi"
        for packet in self._packets():
            try:
                frames = self._stream.decode(packet)
            except av.FFmpegError:
                continue
            for frame in frames:
                ticks = frame.pts if has_pts and frame.pts is not None else frame.dts
                if ticks is None and before < 0 and not from_start:
                    return
                time = max(before + usual if ticks is None else ticks * tick - self._zero, 0)
                if (time := round(time, 3)) > before:
                    yield Shown(frame, before := time, round(time + (frame.duration * tick or usual), 3))

    def _packets(self) -> Iterator["av.Packet[av.VideoStream] | None"]:
        """None makes the decoder give up the frames that it holds back."""
        with suppress(av.FFmpegError):  # The rest is cut off or damaged.
            for packet in self._container.demux(self._stream):
                self._source.check()
                if packet.size:
                    yield packet
        self._source.check()
        yield None


@contextmanager
def open_video(stream: BinaryIO) -> Iterator[Video]:
    """Whatever is wrong with the file's content, this raises only InvalidInputError."""
    source = _Input(stream)
    try:
        with av.open(source, "r", container_options=_OPTIONS, metadata_errors="replace") as container:
            source.check()
            yield Video(container, source)
    except av.FFmpegError as error:
        source.check()
        raise InvalidInputError(f"the video is damaged, unfinished or of an unknown kind ({error.strerror})") from error


def pixel_digest(shown: Shown) -> str:
    """Of its brightness as it was decoded, which is the same on every machine, and of its orientation."""
    plane = shown.frame.planes[0]
    rows = np.frombuffer(memoryview(plane), np.uint8).reshape(-1, abs(plane.line_size))[:, : plane.width]
    return hashlib.sha256(rows.tobytes() + str(_turn_of(shown.frame)).encode()).hexdigest()[:32]


def _turn_of(frame: av.VideoFrame) -> Image.Transpose | None:
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return None
    entries = np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]]
    a, b, c, d = np.round(entries / max(np.abs(entries).max(), 1)).astype(int).tolist()
    return _TURNS.get((a, b, c, d))
