"""--prune removes what was deleted, and never what is only away."""

import errno
import os
import shutil
from functools import partial

import pytest

from store.errors import InvalidInputError


@pytest.fixture
def linked(library):
    library.draw("photos/a.png", "drive/b.png", "drive/deep/c.png", "drive/d.png")
    (library / "photos/nas").symlink_to("../drive")
    return library.start()


def away(report):
    return [(each.path.rpartition("/")[2], each.photos) for each in report.away]


@pytest.mark.parametrize("leftover", [None, ".", ".DS_Store"])
def test_a_linked_drive_that_is_away_keeps_its_photos(library, linked, leftover):
    library.move("drive", "unplugged")
    if leftover:
        (library / "drive").mkdir()
        (library / "drive" / leftover).touch()
    report = library.index(prune=True)
    assert (library.stored(), away(report), report.removed) == (linked, [("nas", 3)], 0)
    shutil.rmtree(library / "drive", ignore_errors=True)
    library.move("unplugged", "drive")
    assert library.index(prune=True).unchanged == 4


@pytest.mark.parametrize("names", [["b.png"], ["b.png", "c.png"], ["2024/b.png"]])
def test_an_empty_mount_point_keeps_its_photos(library, names):
    before = library.start("photos/a.png", *(f"photos/usb/{name}" for name in names))
    library.move("photos/usb", "unplugged")
    (library / "photos/usb").mkdir()
    assert (away(library.index(prune=True)), library.stored()) == ([("usb", len(names))], before)
    (library / "photos/usb").rmdir()
    assert library.index(prune=True).removed == len(names)


@pytest.mark.parametrize("litter", ["Thumbs.db", "desktop.ini", "NOT_MOUNTED", "@eaDir/a.jpg", "2023/.DS_Store"])
def test_a_mount_point_with_only_litter_keeps_its_photos(library, litter):
    before = library.start("photos/a.png", "photos/usb/b.png", "photos/usb/2023/c.png", "photos/usb/2024/d.png")
    library.move("photos/usb", "unplugged")
    (library / "photos/usb" / litter).parent.mkdir(parents=True)
    (library / "photos/usb" / litter).touch()
    assert (library.index(prune=True).removed, library.stored()) == (0, before)
    library.draw("photos/usb/2023/unmounted.png")
    assert library.index(prune=True).removed == 3


def test_a_photo_that_icloud_has_taken_off_the_disk_is_kept(library):
    before = library.start("photos/a.png", "photos/b.png")
    library.move("photos/b.png", "photos/.b.png.icloud")
    assert (away(library.index(prune=True)), library.stored()) == ([("photos", 1)], before)


def test_links_to_single_files_are_pruned_only_if_their_drive_is_there(library):
    library.draw("photos/a.png", "drive/b.png", "drive/other.png")
    (library / "photos/b.png").symlink_to("../drive/b.png")
    before = library.start()
    library.move("drive", "unplugged")
    assert (away(library.index(prune=True)), library.stored()) == ([("photos", 1)], before)
    library.move("unplugged", "drive")
    (library / "drive/b.png").unlink()
    assert library.index(prune=True).removed == 1


@pytest.mark.parametrize("code", [errno.EACCES, errno.EIO, errno.ESTALE])
def test_an_unreadable_folder_keeps_its_photos(library, monkeypatch, code):
    before = library.start("photos/a.png", "photos/nas/b.png", "photos/nas/deep/c.png")

    def failing(real, path, *arguments, **options):
        if "/nas" in str(path):
            raise OSError(code, os.strerror(code), path)
        return real(path, *arguments, **options)

    for name in ("stat", "scandir"):  # Permissions would not stop root.
        monkeypatch.setattr(os, name, partial(failing, getattr(os, name)))
    report = library.index(prune=True)
    assert (away(report), [each.path for each in report.skipped]) == ([("nas", 2)], ["nas"])
    assert library.stored() == before


@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_a_root_that_is_away_keeps_its_photos(library, mount_point_stays):
    library.start("disks/usb/a.png", target="disks/usb")
    before = library.start("disks/b.png", target="disks")
    library.move("disks/usb", "unplugged")
    if mount_point_stays:
        (library / "disks/usb").mkdir()
    with pytest.raises(InvalidInputError, match="Nothing was changed"):
        library.index("disks/usb", prune=True)
    assert (away(library.index("disks", prune=True)), library.stored()) == ([("usb", 1)], before)


def test_a_copy_does_not_take_the_place_of_a_photo_that_is_away(library, linked):
    shutil.copy2(library / "drive/b.png", library / "photos/copy.png")
    library.move("drive", "unplugged")
    assert library.index(prune=True).added == 1
    assert linked.items() < library.stored().items()


def test_a_drive_that_was_moved_into_the_folder_is_followed(library, linked):
    library.move("drive", "photos/here")
    library.index(prune=True)
    assert library.stored() == {name.replace("nas", "here"): kept for name, kept in linked.items()}


def test_deleted_photos_are_counted_and_go_only_with_prune(library):
    library.start("photos/a.png", "photos/b.png", "photos/old/c.png", "photos/d.png", "photos/x/e.png")
    (library / "photos/b.png").unlink()
    shutil.rmtree(library / "photos/old")
    library.move("photos/d.png", "photos/#recycle/d.png")
    assert (library.index().missing, len(library.stored())) == (3, 5)
    assert library.index("photos/x", prune=True).removed == 0
    report = library.index(prune=True)
    assert (report.removed, report.missing, set(library.stored())) == (3, 0, {"photos/a.png", "photos/x/e.png"})


def test_a_hidden_folder_that_was_indexed_on_purpose_is_not_pruned(library):
    library.start("photos/a.png")
    before = library.start("photos/.private/b.png", target="photos/.private")
    library.index(prune=True)
    assert library.stored() == before


def test_the_command_says_what_it_kept_and_how_to_remove_it(library, linked, cli):
    library.move("drive", "unplugged")
    said = cli("index", library / "photos", "--prune", "-c", library / "c").out
    assert f"Kept 3 photos of {library / 'photos/nas'}, which seems to be away" in said
    advised = said.split("run: wordpatch ")[1].splitlines()[0].split()
    assert cli(*advised).code == 0
    assert list(library.stored()) == ["photos/a.png"]
