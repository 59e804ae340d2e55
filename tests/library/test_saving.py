"""A watch that sees saves and syncs half done."""

import pytest

from indexer.library import arrivals
from tests.library.test_exclusions import captions
from tests.library.test_watching import settle


@pytest.mark.parametrize("draft", ["a.png.tmp", ".a.png.Xa3f", ".goutputstream-7Q"])
def test_a_photo_is_not_pruned_while_its_new_version_is_written(library, draft):
    before = library.start("photos/a.png", "photos/b.png")
    watcher, content = library.watcher(prune=True), (library / "photos/a.png").read_bytes()
    settle(watcher)
    (library / "photos/a.png").unlink()
    for length in (20, 100, len(content)):
        (library / "photos" / draft).write_bytes(content[:length])
        settle(watcher)
        assert library.stored() == before
    library.move(f"photos/{draft}", "photos/a.png")
    settle(watcher)
    assert library.stored() == before


def test_a_draft_that_is_left_lying_only_delays_the_pruning(library, monkeypatch):
    library.start("photos/a.png", "photos/b.png")
    watcher = library.watcher(prune=True)
    library.move("photos/a.png", "photos/a.png~")
    settle(watcher)
    assert len(library.stored()) == 2
    monkeypatch.setattr(arrivals, "SECONDS_OF_PATIENCE", 0)
    settle(watcher)
    assert list(library.stored()) == ["photos/b.png"]


def test_a_photo_that_was_saved_from_elsewhere_has_its_captions_again(library):
    library.start("photos/a.png", "photos/b.png")
    watcher, before = library.watcher(prune=True), captions(library)
    (library / "photos/a.png").unlink()
    settle(watcher)
    library.draw("photos/a.png")
    settle(watcher)
    assert captions(library) == before


@pytest.mark.parametrize("prune", [False, True])
@pytest.mark.parametrize("steps", ["1=2 2=1", "1=new 2=1 3=2", "1=2 2=3 3=1"])
def test_captions_follow_their_photos_through_a_slow_sync(library, prune, steps):
    library.start("photos/1.png", "photos/2.png", "photos/3.png")
    library.draw("new.png")
    contents = {file.stem: file.read_bytes() for file in [*(library / "photos").iterdir(), library / "new.png"]}
    watcher, expected = library.watcher(prune=prune), captions(library)
    for name, source in (step.split("=") for step in steps.split()):
        (library / f"photos/{name}.png").write_bytes(contents[source])
        settle(watcher)
        expected[f"photos/{name}.png"] = [] if source == "new" else [f"first seen as {source}.png"]
    assert {name: texts for name, texts in captions(library).items() if name in expected} == expected
    assert len(library.stored()) == 3 + ("new" in steps and not prune)


def test_a_caption_file_is_not_applied_again_to_photos_that_swapped_names(library):
    library.draw("photos/1.png", "photos/2.png")
    (library / "captions.csv").write_text("image,caption\n1.png,a dog\n2.png,a cat\n3.png,a cow\n")
    watcher = library.watcher(captions=library / "captions.csv")
    settle(watcher)
    for old, new in ("10", "21", "02"):
        library.move(f"photos/{old}.png", f"photos/{new}.png")
    library.draw("photos/3.png")
    settle(watcher)
    assert captions(library) == {"photos/1.png": ["a cat"], "photos/2.png": ["a dog"], "photos/3.png": ["a cow"]}


@pytest.mark.parametrize("unrelated", [".sync/sync.log", "log.txt", "state.json", "film.mp4", "broken.png"])
def test_a_file_that_keeps_growing_holds_nothing_up(library, unrelated):
    library.start("photos/a.png", "photos/b.png")
    watcher = library.watcher(prune=True, captions=library / "photos")
    settle(watcher)
    (library / "photos/.sync").mkdir()
    (library / "photos/a.txt").write_text("a dog")
    (library / "photos/b.png").unlink()
    for length in range(1, 5):
        (library / "photos" / unrelated).write_text("x" * length)
        watcher.look()
    assert captions(library) == {"photos/a.png": ["first seen as a.png", "a dog"]}
