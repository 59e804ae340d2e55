"""The watch, one scan at a time, and then as a command."""

import json
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest

from indexer import folder
from service.operations.indexing import retries
from store.errors import InvalidInputError


def settle(watcher):
    """The reports of scans enough for a change to be seen, found complete and indexed."""
    return [indexed.photos for indexed in (watcher.look() for _ in range(3)) if indexed]


def test_new_changed_moved_and_deleted_photos_arrive_with_one_load_of_the_models(library):
    (library / "photos").mkdir()
    watcher = library.watcher(prune=True)
    assert settle(watcher) == []
    library.draw("photos/a.png", "photos/b.png", "photos/c.png")
    settle(watcher)
    before = library.stored()
    library.draw("photos/a.png", "photos/new.png")
    library.move("photos/b.png", "photos/x/b.png")
    (library / "photos/c.png").unlink()
    settle(watcher)
    after = library.stored()
    assert set(after) == {"photos/a.png", "photos/new.png", "photos/x/b.png"}
    assert after["photos/x/b.png"] == before["photos/b.png"]
    assert after["photos/a.png"] != before["photos/a.png"]
    assert (library.model.loads, library.model.detected) == (1, 5)
    assert settle(watcher) == []


def test_a_file_is_left_alone_while_it_grows_and_nothing_is_pruned_meanwhile(library):
    before = library.start("photos/a.png", "photos/b.png")
    watcher, content = library.watcher(prune=True), (library / "photos/b.png").read_bytes()
    settle(watcher)
    (library / "photos/b.png").unlink()
    for length in (50, 100, 150, len(content)):
        (library / "photos/copy.png").write_bytes(content[:length])
        indexed = watcher.look()
        assert (library.stored(), indexed.photos.skipped if indexed else []) == (before, [])
    settle(watcher)
    assert library.stored()["photos/copy.png"] == before["photos/b.png"]


@pytest.mark.parametrize(("waits", "tries"), [(retries.SECONDS_BEFORE_RETRIES, 1), ((0, 0), 3)])
def test_a_broken_file_is_given_up_until_it_changes(library, monkeypatch, waits, tries):
    monkeypatch.setattr(retries, "SECONDS_BEFORE_RETRIES", waits)
    library.start("photos/a.png")
    (library / "photos/b.png").write_text("no picture")
    watcher = library.watcher()
    assert sum(len(report.skipped) for _ in range(4) for report in settle(watcher)) == tries
    library.draw("photos/b.png")
    assert sum(report.added for report in settle(watcher)) == 1


def test_others_can_write_while_it_detects(library, monkeypatch):
    monkeypatch.setattr(folder, "SECONDS_PER_COMMIT", 0)
    library.start("photos/a.png", "photos/b.png")
    library.draw("photos/b.png", "photos/c.png")

    def exclude():
        with library.writer() as writer:
            writer.exclude([("photos", "b.png")])

    library.model.before_detecting.append(exclude)
    watcher = library.watcher()
    settle(watcher)
    assert set(library.stored()) == {"photos/a.png", "photos/c.png"}
    library.model.before_detecting.clear()
    with library.writer() as writer:
        writer.readmit([("photos", "b.png")])
    settle(watcher)
    assert "photos/b.png" in library.stored()


def test_it_waits_out_a_busy_collection(library):
    library.start("photos/a.png")
    library.draw("photos/b.png")
    problems = []
    with ExitStack() as other_writer:
        other_writer.enter_context(library.writer())
        watcher = library.watcher(
            wait=0, interval=0, on_problem=lambda text: (problems.append(text), other_writer.close())
        )
        assert watcher.next_round().photos.added == 1
    assert ["being written by 'test'" in problem for problem in problems] == [True]


def test_it_waits_out_a_drive_that_goes_away(library):
    before, problems = library.start("photos/a.png"), []
    watcher = library.watcher(prune=True, on_problem=problems.append)
    library.move("photos", "unplugged")
    assert (settle(watcher), library.stored(), len(problems)) == ([], before, 1)
    library.draw("unplugged/b.png")
    library.move("unplugged", "photos")
    settle(watcher)
    assert before.items() < library.stored().items()


def test_sidecars_may_arrive_before_or_after_their_photos(library):
    library.draw("photos/a.png")
    watcher = library.watcher(captions=library / "photos")
    settle(watcher)
    (library / "photos/a.txt").write_text("a cat")
    (library / "photos/b.txt").write_text("a dog")
    settle(watcher)
    library.draw("photos/b.png")
    settle(watcher)
    assert [texts for _, texts in library.stored().values()] == [["a cat"], ["a dog"]]
    settle(watcher)
    assert settle(watcher) == []


def test_stopping_keeps_what_was_detected(library):
    library.draw("photos/a.png", "photos/b.png", "photos/c.png")
    watcher = library.watcher(interval=0)
    library.model.before_detecting.append(watcher.stop)
    assert (watcher.next_round(), list(library.stored())) == (None, ["photos/a.png"])


def test_a_mistake_at_the_start_is_an_error(library):
    with pytest.raises(InvalidInputError, match="no folder"):
        library.watcher()
    library.draw("photos/a.png")
    with pytest.raises(InvalidInputError, match="cannot name a root"):
        library.watcher(root="uploads", interval=0).next_round()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_command_reports_each_change_and_stops_cleanly(library, number):
    library.start("photos/a.png")
    arguments = ["index", library / "photos", "-c", library / "c", "--watch", "--interval", "0.1", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "wordpatch", *arguments], **pipes) as process:
        try:
            assert json.loads(process.stdout.readline())["photos"]["unchanged"] == 1
            library.move("photos/a.png", "photos/b.png")
            while not json.loads(process.stdout.readline())["photos"]["moved"]:
                pass
        finally:
            process.send_signal(number)
        _, errors = process.communicate(timeout=30)
    assert (process.returncode, errors.splitlines()[-1]) == (0, "Stopped watching.")
    assert errors.count("wordpatch train") == 1
