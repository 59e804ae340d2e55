"""Small videos, made with PyAV."""

from fractions import Fraction

import av
import numpy as np

CODECS = {".mp4": "libx264", ".mov": "libx264", ".mkv": "libx264", ".webm": "libvpx", ".avi": "mpeg4"}


def scene(*squares, size=(96, 64), ground=90):
    """Each square is x, y, side and colour."""
    pixels = np.full((size[1], size[0], 3), ground, np.uint8)
    for x, y, side, colour in squares:
        pixels[max(y, 0) : max(y + side, 0), max(x, 0) : max(x + side, 0)] = colour
    return pixels


def moving(count, seed=0):
    """A square that jumps about, so that a frame is chosen every half second."""
    places = np.random.default_rng(seed).integers(0, 40, (count, 2))
    return [scene((x, y, 24, (250, 200, 20))) for x, y in places]


def write_clip(path, frames, times=None, codec=None, pixels="yuv420p", tags=None, prepare=None, **options):
    """Ten frames a second, unless `times` has each one's. `prepare` may set up the stream."""
    path.parent.mkdir(parents=True, exist_ok=True)
    codec, tick = codec or CODECS[path.suffix.lower()], Fraction(1, 1000 if times else 10)
    # With B-frames, x265 gives a clip of one or two frames a random decoding time, which the muxer may refuse.
    x265 = "log-level=none:keyint=10" + ":bframes=0" * (len(frames) < 3)
    settings = {"libx264": {"crf": "12", "g": "10"}, "libx265": {"x265-params": x265}}
    with av.open(path, "w", options=options) as container:
        container.metadata.update(tags or {})
        stream = container.add_stream(codec, rate=10, options=settings.get(codec, {}))
        stream.pix_fmt, stream.codec_context.time_base, stream.codec_context.thread_count = pixels, tick, 1
        frames = [each if isinstance(each, av.VideoFrame) else av.VideoFrame.from_ndarray(each) for each in frames]
        stream.width, stream.height = frames[0].width, frames[0].height
        if prepare:
            prepare(stream)
        for number, frame in enumerate(frames):
            frame.pts, frame.time_base = round(times[number] * 1000) if times else number, tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
