"""Decoding videos as a player would, choosing their frames, and following objects through them."""

import io
from fractions import Fraction

import av
import numpy as np
import pytest

from indexer.video.decoding import open_video
from indexer.video.picking import picks
from indexer.video.tracking import Tracker
from store import Photo, Regions
from store.errors import InvalidInputError
from store.records import IMAGE_TEXT, Embedding, Frame
from tests.clips import moving, scene, write_clip

RED, WHITE = (220, 30, 30), (250, 250, 250)
CORNER = scene((0, 0, 24, RED))


def first_picture(path):
    with path.open("rb") as stream, open_video(stream) as video:
        return video.picture(next(video.frames()))


def picked(path):
    with path.open("rb") as stream, open_video(stream) as video:
        return list(picks(video))


@pytest.mark.parametrize("name", ["a.mp4", "a.MOV", "a.mkv", "a.webm", "a.avi", "hevc.mov", "b-frames.avi"])
def test_a_frame_that_is_sought_is_the_one_that_was_chosen(tmp_path, name):
    codec = {"hevc.mov": {"codec": "libx265", "pixels": "yuv420p10le"}, "b-frames.avi": {"codec": "libx264"}}
    path = write_clip(tmp_path / name, moving(35), **codec.get(name, {}))
    with path.open("rb") as stream, open_video(stream) as video:
        chosen = list(picks(video))
        assert len(chosen) > 5
        for each in reversed(chosen):
            with open_video(io.BytesIO(path.read_bytes())) as again:
                assert again.picture_at(each.shown.time).image == video.picture(each.shown).image
    assert [each.end for each in chosen[:-1]] == [each.shown.time for each in chosen[1:]]
    assert [each.last for each in chosen].index(True) == len(chosen) - 1
    assert chosen[-1].end - chosen[0].shown.time == pytest.approx(3.5)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_rotated_video_is_upright(tmp_path, turns, mirrored):
    path = write_clip(tmp_path / "a.mp4", [CORNER], prepare=lambda s: s.set_display_rotation(90 * turns, mirrored))
    wanted = np.rot90(CORNER, turns)[:, :: -1 if mirrored else 1]
    assert np.abs(np.asarray(first_picture(path).image, int) - wanted).mean() < 3


def test_wide_pixels_are_made_square(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    assert first_picture(write_clip(tmp_path / "a.mp4", [CORNER], prepare=widen)).image.size == (128, 64)


def test_times_are_a_player_s_at_a_variable_rate_and_a_late_start(tmp_path):
    times = [0, 0.033, 0.066, 2.5, 2.6, 7.25, 9]
    frames = [CORNER] * 3 + [scene()] * 2 + [CORNER] * 2
    for offset in (0, 100):
        path = write_clip(tmp_path / "a.mkv", frames, [offset + time for time in times])
        assert [each.shown.time for each in picked(path)] == [0, 2.6, 7.25]


# BT.2408 puts white at 58% of PQ and 75% of HLG, and an 18% grey card at 38% of both. BT.2087 gives BT.709's red.
@pytest.mark.parametrize(
    ("transfer", "white", "red"), [(16, 0.58, (0.533, 0.327, 0.22)), (18, 0.75, (0.71, 0.27, 0.13))]
)
def test_hdr_is_as_bright_and_as_colourful_as_on_a_screen(tmp_path, transfer, white, red):
    signal = np.repeat([[(white,) * 3, (0.38,) * 3, red]], 32, axis=1).repeat(64, axis=0)
    frame = av.VideoFrame.from_ndarray((signal * 65535).astype(np.uint16), format="rgb48le")
    frame = frame.reformat(format="yuv420p10le", dst_colorspace="BT2020", dst_color_range="MPEG")

    def tag(stream):
        codec = stream.codec_context
        codec.color_trc, codec.color_primaries, codec.colorspace = transfer, 9, 9

    image = first_picture(write_clip(tmp_path / "a.mov", [frame], None, "libx265", "yuv420p10le", prepare=tag)).image
    shown = np.array([image.getpixel((x, 32)) for x in (16, 48, 80)])
    assert shown[0].min() > 220
    assert shown[1] == pytest.approx([104] * 3, abs=15)
    assert (shown[2, 0] > 210, shown[2, 1:].max() < 50) == (True, True)


@pytest.mark.parametrize(
    ("tags", "taken"),
    [
        ({"creation_time": "2021-03-04T05:06:07Z"}, "2021-03-04T05:06:07"),
        (
            {"creation_time": "2021-03-04T05:06:07Z", "com.apple.quicktime.creationdate": "2021-03-04T14:06:07+0900"},
            "2021-03-04T14:06:07",
        ),
        ({"creation_time": "1970-01-01T00:00:00Z"}, None),
    ],
)
def test_the_date_is_the_local_one_if_there_is_one(tmp_path, tags, taken):
    path = write_clip(tmp_path / "a.mov", [CORNER], tags=tags, movflags="use_metadata_tags")
    assert first_picture(path).taken == taken


def test_a_playlist_under_a_video_s_name_opens_no_other_file(tmp_path, monkeypatch):
    write_clip(tmp_path / "other.mp4", [CORNER])
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(InvalidInputError, match="unknown kind"):
        first_picture(tmp_path / "a.mp4")


@pytest.mark.parametrize(("name", "error"), [("a.mp4", KeyboardInterrupt), ("a.mkv", OSError)])
def test_a_read_that_fails_is_never_taken_for_the_end(tmp_path, name, error, capfd):
    class Failing(io.BytesIO):
        fails = False

        def read(self, size=-1):
            if self.fails:
                raise error("it could not be downloaded")
            return super().read(size)

    noise = np.random.default_rng(0).integers(0, 256, (80, 64, 96, 3), np.uint8)
    with open_video(stream := Failing(write_clip(tmp_path / name, noise).read_bytes())) as video:
        stream.fails = True
        with pytest.raises(error, match="could not be downloaded"):
            list(picks(video))
    assert not capfd.readouterr().err


def test_noise_exposure_and_a_clock_cost_few_frames_and_a_small_quick_thing_is_caught(tmp_path):
    rng, frames = np.random.default_rng(0), []
    for number in range(100):  # At five a second. A thing of a hundredth of the width crosses in two frames.
        clock = (4, 4, 6, WHITE if number // 5 % 2 else RED)
        thing = [(100 + 90 * (number - 70), 50, 3, WHITE)] * (number in (70, 71))
        pixels = scene(clock, *thing, size=(320, 90)) * (1 + number / 400) + rng.normal(0, 3, (90, 320, 1))
        frames.append(pixels.clip(0, 255).astype(np.uint8))
    times = [each.shown.time for each in picked(write_clip(tmp_path / "a.mp4", frames, [n / 5 for n in range(100)]))]
    assert len(times) <= 7
    assert {14, 14.2} & set(times)


def test_a_cut_is_told_from_motion(tmp_path):
    frames = [scene((2 * n, 8, 40, RED)) for n in range(15)] + [scene((30, 8, 40, WHITE), ground=20)] * 10
    chosen = picked(write_clip(tmp_path / "a.mp4", frames))
    assert [each.cut for each in chosen[2:]] == [False] * (len(chosen) - 3) + [True]


LOOKS = dict(zip(["car", "man", "other man", *"abcd"], np.random.default_rng(0).normal(size=(7, 64)), strict=True))
LOOKS["pillar"] = 0.55 * LOOKS["man"] + 0.8 * np.random.default_rng(1).normal(size=64)
BACKGROUND = [(name, 150 * at, 300) for at, name in enumerate("abcd")]


def tracks(*frames, cut=(), confidences=None):
    """Each frame lists its things as a name, x and y. Gives their tracks, numbered in order of appearance."""
    tracker, numbers, found = Tracker(), {}, []
    for at, things in enumerate(frames):
        names, xs, ys = zip(*things, *BACKGROUND, strict=True)
        boxes = np.array([xs, ys, np.add(xs, 60), np.add(ys, 60)], np.float32).T
        kinds, looks = ([LOOKS[name.removeprefix(prefix)] for name in names] for prefix in ("other ", ""))
        embeddings = {IMAGE_TEXT: Embedding(LOOKS["a"], np.array(looks))}
        regions = Regions(
            boxes,
            np.full(len(names), confidences[at] if confidences else 0.5),
            names,
            np.array(kinds),
            embeddings=embeddings,
        )
        photo = Photo("r", "v", 640, 360, frame=Frame(0, at / 2, at / 2 + 0.5, cut=at in cut))
        found.append(
            [numbers.setdefault(track, len(numbers)) for track in tracker.follow(photo, regions).tracks[: len(things)]]
        )
    return found


def test_like_things_that_pass_each_other_keep_their_tracks():
    frames = [[("car", 80 * n, 100), ("car", 440 - 80 * n, 150)] for n in range(6)]
    assert tracks(*frames) == [[0, 1]] * 6


def test_a_track_outlasts_a_short_gap_and_passes_to_no_other_thing():
    man = [("man", 100, 100)]
    assert tracks(man, [], [], man) == [[0], [], [], [0]]
    assert tracks(man, [], [], [], man)[-1] == [1]
    assert tracks(man, [("car", 100, 100)]) == [[0], [1]]
    assert tracks(man, [("man", 500, 100)]) == [[0], [1]]
    assert tracks([*man, ("man", 105, 100)], [("man", 110, 100)]) == [[0, 0], [0]]


def test_a_thing_that_comes_into_view_keeps_its_track_and_its_front_does_not():
    tracker, found = Tracker(), []
    frames = [([[280, 280, 500, 360]], [0.1]), ([[275, 150, 497, 360], [300, 230, 440, 300]], [0.5, 0.09])]
    for at, (boxes, confidences) in enumerate(frames):
        names = ("car",) * len(boxes) + tuple("abcd")
        boxes = np.array([*boxes, *([x, 20, x + 60, 80] for _, x, _ in BACKGROUND)], np.float32)
        regions = Regions(boxes, np.array([*confidences, *[0.3] * 4]), names, np.array([LOOKS[name] for name in names]))
        found.append(tracker.follow(Photo("r", "v", 640, 360, frame=Frame(0, at / 2, at / 2 + 0.5)), regions).tracks)
    assert found[0][0] == found[1][0] != found[1][1]


def test_a_track_that_fades_does_not_pass_to_the_background():
    frames = [("man", 100, 100)], [("man", 130, 100)], [("pillar", 130, 100)]
    assert tracks(*frames) == [[0], [0], [0]]
    assert tracks(*frames, confidences=[0.5, 0.16, 0.1]) == [[0], [0], [1]]


def test_a_scene_lasts_while_frames_look_like_its_first():
    tracker, scenes = Tracker(), []
    for at, angle in enumerate([0, 0.2, 0.4, 0.6, 0.7, 0.7]):
        embeddings = {IMAGE_TEXT: Embedding(np.array([np.cos(angle), np.sin(angle)]), np.zeros((0, 2)))}
        regions = Regions(np.zeros((0, 4)), np.zeros(0), (), np.zeros((0, 2)), embeddings=embeddings)
        frame = tracker.follow(Photo("r", "v", 640, 360, frame=Frame(0, at, at + 1, cut=at == 5)), regions)
        scenes.append(frame.scene)
    assert scenes == [0, 0, 0, 3, 3, 5]


def test_only_what_looks_the_same_outlasts_a_cut():
    before, after = ([("car", 400, 100), (name, 100, 100)] for name in ("man", "other man"))
    assert tracks(before, after, cut=[1]) == [[0, 1], [0, 2]]
