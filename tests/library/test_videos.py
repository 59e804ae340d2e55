"""Videos in a library: each is one file, however many frames it has."""

import av
import pytest

from indexer import folder
from indexer.sources.originals import PhotoChangedError
from service.operations.maintenance.checking import check
from service.operations.maintenance.removing import readmit, remove
from service.pictures.crops import whole_photo
from store import Collection
from store.concepts import picture_key
from store.maintenance.backup import backup
from tests.clips import moving, write_clip


def frames(library, path="a.mkv", collection="c"):
    with Collection(library / collection) as opened:
        return opened.find_all("photos", path)


def picture(library, frame):
    with Collection(library / "c") as collection:
        return whole_photo(collection, collection.patch(frame.id))


@pytest.fixture
def clip(library):
    library.draw("photos/a.png")
    return write_clip(library / "photos/a.mkv", moving(40), live="1", cluster_time_limit="500")


def test_a_video_is_added_moved_backed_up_and_pruned_as_one_file(library, clip):
    stages = set()
    report = library.index(progress=lambda *told: stages.add(told[0]))
    stored = frames(library)
    assert (report.added, report.frames, library.model.detected) == (2, len(stored), len(stored) + 1)
    assert "Detecting in video (seconds)" in stages
    assert (library.index().unchanged, library.model.loads) == (2, 0)

    library.move("photos/a.mkv", "photos/trip/b.mkv")
    assert (library.index().moved, library.model.loads) == (1, 0)
    moved = frames(library, "trip/b.mkv")
    assert [each.id for each in moved] == [each.id for each in stored]
    assert picture(library, moved[-1]).size == (96, 64)
    with Collection(library / "c") as collection:
        backup(collection, library / "copy")
    assert frames(library, "trip/b.mkv", "copy") == moved

    (library / "photos/trip/b.mkv").unlink()
    library.draw("photos/trip/c.png")
    assert library.index(prune=True).removed == 1
    assert set(library.stored()) == {"photos/a.png", "photos/trip/c.png"}
    assert not list((library / "c/previews").glob("*/*"))
    assert check(library / "c").ok


def test_an_excluded_video_stays_out_under_another_name_and_with_other_tags(library, clip):
    library.index()
    assert remove(library / "c", ["a.mkv"], exclude=True).photos == 1
    clip.unlink()
    write_clip(library / "photos/b.mkv", moving(40), tags={"title": "New"}, live="1")
    write_clip(library / "photos/c.mkv", moving(40, seed=1), live="1")
    report = library.index()
    assert (report.excluded, report.added) == (1, 1)
    readmit(library / "c", None)
    assert library.index().added == 1


def test_a_run_that_is_stopped_goes_on_at_the_same_frame(library, clip):
    library.index()
    whole = frames(library)
    remove(library / "c", ["a.mkv"])

    def stop():
        if library.model.detected == 5:
            raise KeyboardInterrupt

    library.model.before_detecting.append(stop)
    with pytest.raises(KeyboardInterrupt):
        library.index()
    library.model.before_detecting.clear()
    begun = frames(library)
    assert 0 < len(begun) < len(whole)
    library.move("photos/a.mkv", "photos/b.mkv")
    report, resumed = library.index(), frames(library, "b.mkv")
    assert report.frames == len(resumed) - len(begun) == library.model.detected
    assert [each.id for each in resumed[: len(begun)]] == [each.id for each in begun]
    assert [each.frame.end for each in resumed] == [*(each.time for each in resumed[1:]), whole[-1].frame.end]


def test_a_growing_video_keeps_its_frames_and_an_edited_one_is_replaced(library, clip):
    content = clip.read_bytes()
    clip.write_bytes(content[: len(content) * 2 // 3])
    library.index()
    early = frames(library)[:-1]
    clip.write_bytes(content)
    assert picture(library, early[1]).size == (96, 64)
    report, grown = library.index(), frames(library)
    assert [(each.id, picture_key(each)) for each in grown[: len(early)]] == [(e.id, picture_key(e)) for e in early]
    assert (len(early) > 1, report.frames, grown[-1].frame.end) == (True, len(grown) - len(early), 4)
    assert (library.index().unchanged, library.model.loads) == (2, 0)

    write_clip(clip, moving(10, seed=1))
    with pytest.raises(PhotoChangedError):
        picture(library, grown[1])
    report = library.index()
    assert (report.replaced, report.frames) == (1, len(frames(library)))
    assert min(each.id for each in frames(library)) > grown[-1].id


def test_damaged_videos_stop_nothing(library):
    good = write_clip(library / "photos/good.mp4", moving(90), movflags="faststart").read_bytes()
    middle = len(good) // 2
    unfinished = write_clip(library / "unfinished.mp4", moving(10)).read_bytes()[:-700]
    holed = good[:middle] + bytes(600) + good[middle + 600 :]
    for name, content in {"cut": good[:middle], "holed": holed, "unfinished": unfinished, "empty": b""}.items():
        (library / f"photos/{name}.mp4").write_bytes(content)
    with av.open(library / "photos/sound.mp4", "w") as container:
        stream = container.add_stream("aac", rate=8000, layout="mono")
        frame = av.AudioFrame("fltp", "mono", 1024)
        frame.sample_rate = 8000
        frame.planes[0].update(bytes(frame.planes[0].buffer_size))
        container.mux([*stream.encode(frame), *stream.encode()])
    report = library.index()
    reasons = {each.path: each.reason for each in report.skipped}
    assert (report.added, set(reasons)) == (3, {"cut.mp4", "unfinished.mp4", "empty.mp4", "sound.mp4"})
    assert "of its 9 seconds, which is cut off" in reasons["cut.mp4"]
    assert reasons["sound.mp4"] == "the file has no video track"
    assert frames(library, "holed.mp4")[-1].frame.end == 9
    assert (library.index().unchanged, library.model.loads) == (3, 0)


def test_an_older_collection_reads_videos_only_once_it_is_told_to(library, cli):
    library.start("photos/a.png")
    with library.writer() as writer:
        options = writer.collection.manifest.options
        writer.update_manifest(options={name: value for name, value in options.items() if name != "videos"})
    write_clip(library / "photos/a.mp4", moving(5))
    arguments = ("index", library / "photos", "-c", library / "c")
    assert "Left out: 1 video. To index videos too, add --videos" in cli(*arguments).out
    assert "1 added" in cli(*arguments, "--videos").out
    write_clip(library / "photos/b.mp4", moving(5, seed=1))
    assert library.index().added == 1

    write_clip(library / "photos/c.mp4", moving(5, seed=2))
    library.move("photos/a.mp4", "photos/moved.mp4")
    report = library.index(videos=False, prune=True)
    assert (report.added, report.moved, report.removed, report.videos_left_out) == (0, 1, 0, 1)
    assert library.index().videos_left_out == 1


def test_a_watch_drops_a_video_that_is_removed_while_it_is_read(library, clip, monkeypatch):
    monkeypatch.setattr(folder, "SECONDS_PER_COMMIT", 0)
    write_clip(clip, moving(100))

    def progress(stage, done, total):
        if stage.startswith("Detecting in video") and frames(library):
            remove(library / "c", ["a.mkv"], exclude=True)

    watcher = library.watcher()
    assert watcher.look(progress) or watcher.look(progress)
    assert (set(library.stored()), library.model.detected < 10) == ({"photos/a.png"}, True)
    assert watcher.look().photos.excluded == 1


def test_the_local_time_in_a_name_corrects_a_date_in_utc(library):
    names = ["a.mp4", "VID_20210304_140607.mp4", "export 2023-01-01 10.00.00.mp4"]
    for seed, name in enumerate(names):
        write_clip(library / "photos" / name, moving(8, seed), tags={"creation_time": "2021-03-04T05:06:07Z"})
    library.index()
    assert [{each.taken[11:] for each in frames(library, name)} for name in names] == [
        {"05:06:07"},
        {"14:06:07"},
        {"05:06:07"},
    ]
