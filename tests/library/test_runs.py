"""Which files a run takes, when it loads a model, and what a refused run leaves behind."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from indexer.library import plan
from service.operations.indexing import index, run
from store import Collection
from store.errors import InvalidInputError, SpaceMismatchError, UnavailableError
from tests.tiny import SPACE

BINS = (
    "#recycle|#snapshot|$RECYCLE.BIN|$Recycle.Bin|RECYCLER|@Recycle|@Recently-Snapshot|@eaDir|~snapshot|.Trash-1000"
    "|.Trashes|.snapshots|.zfs|System Volume Information|lost+found|Backups.backupdb|@GMT-2024.07.01-18.00.00"
)


def test_recycle_bins_and_snapshots_are_passed_over_at_any_depth(library):
    own = ["photos/Recycled/a.png", "photos/snapshots/a.png", "photos/#1 trip/a.png", "photos/@home/a.png"]
    library.draw(*(f"photos/{under}{name}/a.png" for name in BINS.split("|") for under in ("", "x/")))
    assert set(library.start(*own)) == set(own)


def test_files_that_are_not_read_are_counted_by_kind(library, cli):
    library.draw("photos/a.png")
    for name in ("a.wmv", "b.WMV", "c.flv", "a.xmp", "README", ".DS_Store"):
        (library / "photos" / name).touch()
    arguments = ("index", library / "photos", "-c", library / "c")
    assert "another format: 3 files (.wmv .flv).\nNot read, other: 1 file (no ending)." in cli(*arguments).out
    unread = cli(*arguments, "--json").json()["photos"]["unread"]
    assert unread[0] == {"kind": "video of another format", "files": 3, "suffixes": [".wmv", ".flv"]}


def test_no_odd_entry_stops_a_run_or_loads_the_model_again(library):
    library.draw("photos/z.png", "photos/folder.jpg/" + "d/" * 300 + "a.png")
    os.mkfifo(library / "photos/pipe.jpg")
    (library / "photos/loop.jpg").symlink_to("loop.jpg")
    (library / "photos/circle").symlink_to("circle")
    (library / "photos/text.jpg").write_text("no picture")
    for added, loads in ((2, 1), (0, 0)):
        report = library.index()
        assert {each.path for each in report.skipped} == {"pipe.jpg", "loop.jpg", "text.jpg"}
        assert (report.added, library.model.loads) == (added, loads)


def test_a_run_with_only_moves_imports_no_torch(library):
    library.start("photos/a.png")
    library.move("photos/a.png", "photos/b.png")
    program = (
        "import sys, atexit, service.cli; atexit.register(lambda: print('torch' in sys.modules)); service.cli.main()"
    )
    arguments = ["index", library / "photos", "-c", library / "c"]
    done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True)
    assert done.stdout.endswith("1 moved.\nFalse\n"), done.stderr
    assert f"wordpatch train -c {library / 'c'}" in done.stderr


def test_only_files_that_may_have_moved_are_read_to_compare_them(library, monkeypatch):
    library.start("photos/a.png", "photos/b.png", "photos/c.png")
    library.move("photos/a.png", "photos/moved.png")
    library.draw("photos/new.bmp")
    read, digest = [], plan.digest
    monkeypatch.setattr(plan, "digest", lambda file: read.append(Path(file).name) or digest(file))
    library.index(prune=True)
    assert read == ["moved.png"]


def test_new_options_are_remembered_though_nothing_is_detected(library):
    library.start("photos/a.png")
    library.index(regions=5)
    with Collection(library / "c") as collection:
        assert (collection.manifest.options["regions"], library.model.detected) == (5, 0)


def failing_workers(model, options):
    def detect(sources):
        raise UnavailableError("No worker answers.")
        yield

    return detect


@pytest.mark.parametrize("mistake", [{"root": "uploads"}, {"root": "photos"}, {"captions": "wrong.csv"}, "workers"])
def test_a_refused_run_changes_nothing(library, monkeypatch, mistake):
    before = library.start("photos/a.png", "photos/b.png")
    manifest = (library / "c/manifest.json").read_bytes()
    library.draw("more/c.png")
    library.move("photos/b.png", "more/b.png")
    (library / "wrong.csv").write_text("image,caption\nother.png,a dog\n")
    monkeypatch.chdir(library.home)
    with pytest.raises((InvalidInputError, UnavailableError)):
        library.index(
            "more", regions=5, prune=True, **{"distribute": failing_workers} if mistake == "workers" else mistake
        )
    assert (library.stored(), (library / "c/manifest.json").read_bytes()) == (before, manifest)


@pytest.mark.parametrize("mistake", [{"root": "uploads"}, {"captions": "wrong.csv"}])
def test_a_refused_first_run_loads_no_model_and_makes_no_collection(library, monkeypatch, mistake):
    library.draw("photos/a.png")
    (library / "wrong.csv").write_text("image,caption\nother.png,a dog\n")
    monkeypatch.chdir(library.home)
    with pytest.raises(InvalidInputError):
        library.index(**mistake)
    assert (library.model.loads, (library / "c").exists()) == (0, False)


def test_a_search_index_that_fails_does_not_fail_a_run_that_stored_photos(library, monkeypatch):
    def fail(*arguments, **options):
        raise UnavailableError("Milvus does not answer.")

    monkeypatch.setattr(run, "refresh_index", fail)
    monkeypatch.setattr("service.operations.publishing.refresh_index", fail)
    library.draw("photos/a.png")
    indexed = index(library / "c", library / "photos")
    assert (indexed.photos.added, indexed.warning[-23:]) == (1, "Milvus does not answer.")
    with pytest.raises(UnavailableError):
        library.index()


def test_a_subfolders_sidecars_land_on_the_photos_beside_them(library):
    library.draw("photos/IMG_1.png", "photos/trip/IMG_1.png")
    library.index()
    (library / "photos/trip/IMG_1.txt").write_text("a dog")
    library.index("photos/trip", captions=library / "photos/trip")
    assert [texts for _, texts in library.stored().values()] == [[], ["a dog"]]


def test_a_caption_can_name_a_photo_by_a_link_to_it(library):
    library.draw("photos/z/a.png")
    (library / "photos/album").symlink_to("z")
    (library / "photos/best.png").symlink_to("z/a.png")
    (library / "photos/captions.csv").write_text("image,caption\nalbum/a.png,a dog\nbest.png,a cat\n")
    library.index(captions=library / "photos/captions.csv")
    assert library.stored() == {"photos/z/a.png": (0, ["a dog", "a cat"])}


def test_another_feature_space_is_refused_though_nothing_is_new(library):
    library.start("photos/a.png")
    manifest = (library / "c/manifest.json").read_bytes()
    library.model.space = replace(SPACE, weights="other")
    with pytest.raises(SpaceMismatchError):
        library.index(weights="other")
    assert (library / "c/manifest.json").read_bytes() == manifest
