"""A photo is known by its bytes."""

import os
import random
import shutil
import unicodedata

import pytest

from store import Collection

NFC, NFD = (unicodedata.normalize(form, "Café.png") for form in ("NFC", "NFD"))


@pytest.mark.parametrize("prune", [False, True])
@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        (f"trip/{NFC}", "trip/other.png", "trip/other.png"),
        (f"trip/{NFC}", "2024/deep/x.png", "2024/deep/x.png"),
        (f"trip/{NFC}", f"trip/{NFD}", f"trip/{NFD}"),
        (f"trip/{NFC}", "trip/CAFÉ.PNG", "trip/CAFÉ.PNG"),
        ("trip", "Trip 2024", f"Trip 2024/{NFC}"),
    ],
)
def test_a_moved_photo_keeps_its_ids_and_captions_and_loads_no_model(library, old, new, name, prune):
    before = library.start("photos/a.png", f"photos/trip/{NFC}")
    library.move(f"photos/{old}", f"photos/{new}")
    report = library.index(prune=prune)
    assert library.stored() == {"photos/a.png": before["photos/a.png"], f"photos/{name}": before[f"photos/trip/{NFC}"]}
    assert (report.moved, report.unchanged, report.away, library.model.loads) == (1, 1, [], 0)
    assert library.index(prune=prune).unchanged == 2


def test_swapped_names_are_followed_even_if_size_and_date_are_equal(library):
    library.draw("photos/a.bmp", "photos/b.bmp")
    for name in "ab":
        os.utime(library / f"photos/{name}.bmp", (1, 1))
    before = library.start()
    for old, new in ("ax", "ba", "xb"):
        library.move(f"photos/{old}.bmp", f"photos/{new}.bmp")
    assert library.index(prune=True).moved == 2
    assert library.stored() == {"photos/a.bmp": before["photos/b.bmp"], "photos/b.bmp": before["photos/a.bmp"]}


def test_a_new_photo_under_a_moved_ones_name_gets_none_of_its_captions(library):
    before = library.start("photos/a.png")
    library.move("photos/a.png", "photos/old/a.png")
    library.draw("photos/a.png")
    library.index()
    after = library.stored()
    assert (after["photos/old/a.png"], after["photos/a.png"][1]) == (before["photos/a.png"], [])


def test_an_overwritten_photo_is_set_aside_until_it_is_found_or_pruned(library):
    before = library.start("photos/1.png", "photos/2.png")
    library.move("photos/1.png", "outside.png")
    library.move("photos/2.png", "photos/1.png")
    assert library.index().missing == 1
    assert library.stored() == {
        "photos/1.png": before["photos/2.png"],
        "photos/1 (overwritten 0).png": before["photos/1.png"],
    }
    library.move("outside.png", "photos/3.png")
    library.index()
    assert library.stored() == {"photos/1.png": before["photos/2.png"], "photos/3.png": before["photos/1.png"]}
    library.move("photos/3.png", "photos/1.png")
    assert library.index(prune=True).removed == 1
    assert library.stored() == {"photos/1.png": before["photos/1.png"]}


@pytest.mark.parametrize(("old", "new"), [(f"trip/{NFC}", f"trip/{NFD}"), ("trip", "tour")])
def test_a_photo_that_was_also_edited_keeps_its_captions(library, old, new):
    library.start(f"photos/trip/{NFC}", "photos/trip/b.png")
    library.draw(f"photos/trip/{NFC}")
    library.move(f"photos/{old}", f"photos/{new}")
    report = library.index(prune=True)
    name = f"tour/{NFC}" if new == "tour" else new
    assert library.stored()[f"photos/{name}"][1] == [f"first seen as trip/{NFC}"]
    assert (report.added, report.replaced, report.removed) == (0, 1, 0)


@pytest.mark.parametrize("target", ["disk/pictures", "disk", "disk/pictures/trip"])
def test_a_moved_root_keeps_its_name_whether_it_its_parent_or_a_subfolder_is_indexed(library, target):
    before = library.start("photos/a.png", "photos/trip/b.png", "photos/trip/c.png")
    shutil.copytree(library / "photos", library / "disk/pictures", copy_function=shutil.copy)
    shutil.rmtree(library / "photos")
    library.index(target, prune=True)
    assert (library.stored(), library.model.loads) == (before, 0)
    with Collection(library / "c") as collection:
        assert collection.root_folder("photos") == library / "disk/pictures"


@pytest.mark.parametrize(("root", "name"), [("photos", "photos/a.png"), ("new", "new/a.png")])
def test_a_moved_root_can_be_named(library, root, name):
    before = library.start("photos/a.png")
    library.move("photos", "pictures")
    library.index("pictures", root=root)
    assert library.stored() == {name: before["photos/a.png"]}


@pytest.mark.parametrize("first", ["photos", "family"])
def test_a_move_to_another_root_is_followed_whichever_is_pruned_first(library, first):
    library.start("photos/a.png", "photos/b.png")
    before = library.start("family/c.png", target="family")
    library.move("photos/b.png", "family/b.png")
    library.draw("family/new.png")
    library.index(first, prune=True)
    after = library.stored()
    assert after["family/b.png"] == before["photos/b.png"]
    assert ("family/new.png" in after, "photos/b.png" in after) == (first == "family", False)


def test_a_move_out_of_the_pruned_subfolder_is_followed(library):
    before = library.start("photos/x/a.png", "photos/x/b.png")
    library.move("photos/x/b.png", "photos/y/b.png")
    library.index("photos/x", prune=True)
    assert library.stored()["photos/y/b.png"] == before["photos/x/b.png"]


def test_a_file_with_several_paths_is_stored_once_under_its_own_name(library):
    library.draw("photos/z/a.png")
    (library / "photos/album").symlink_to("z")
    (library / "photos/link.png").symlink_to("z/a.png")
    (library / "photos/z/hard.png").hardlink_to(library / "photos/z/a.png")
    before = library.start()
    assert list(before) == ["photos/z/a.png"]
    (library / "photos/0.png").hardlink_to(library / "photos/z/a.png")
    assert (library.index(prune=True).unchanged, library.stored()) == (1, before)
    (library / "photos/z/a.png").unlink()
    library.index(prune=True)
    assert library.stored() == {"photos/0.png": before["photos/z/a.png"]}


@pytest.mark.parametrize(("target", "new"), [("drive", "drive/c.png"), ("photos/nas", "photos/nas/c.png")])
def test_a_linked_drive_is_not_stored_again_when_it_is_indexed_itself(library, target, new):
    library.draw("photos/a.png", "drive/b.png")
    (library / "photos/nas").symlink_to("../drive")
    library.start()
    library.draw("drive/b.png", "drive/c.png")
    library.index(target)
    library.index()
    after = library.stored()
    assert set(after) == {"photos/a.png", "photos/nas/b.png", new}
    assert after["photos/nas/b.png"][1] == ["first seen as nas/b.png"]


def test_identical_copies_are_photos_of_their_own_and_lose_no_caption(library):
    library.draw("photos/x/a.png", "photos/y/other.png")
    shutil.copy2(library / "photos/x/a.png", library / "photos/y/a.png")
    shutil.copy2(library / "photos/x/a.png", library / "photos/y/b.png")
    before = library.start()
    assert len(before) == 4
    library.move("photos/x", "photos/2/x")
    library.move("photos/y", "photos/1/y")
    library.index(prune=True)
    assert library.stored() == {n.replace("/x/", "/2/x/").replace("/y/", "/1/y/"): kept for n, kept in before.items()}
    (library / "photos/1/y/a.png").unlink()
    (library / "photos/1/y/b.png").unlink()
    assert library.index(prune=True).removed == 2
    assert library.stored()["photos/2/x/a.png"][1] == [f"first seen as {n}.png" for n in ("x/a", "y/a", "y/b")]


def test_an_excluded_photo_stays_out_under_any_name_until_it_is_asked_back(library):
    library.start("photos/a.png", "photos/b.png")
    with library.writer() as writer:
        writer.exclude([("photos", "b.png")])
    assert library.index(redo=True).excluded == 1
    library.move("photos/b.png", "photos/x/c.png")
    assert (library.index().excluded, list(library.stored())) == (1, ["photos/a.png"])
    with library.writer() as writer:
        writer.readmit([("photos", "b.png")])
    assert library.index().added == 1


@pytest.mark.parametrize("seed", range(8))
def test_after_any_shuffle_each_photo_has_its_own_id_and_captions(library, seed):
    rng = random.Random(seed)
    places = [f"photos/{folder}{number}.png" for folder in ("", "a/", "a/b/", "c/") for number in range(3)]
    names = rng.sample(places, 7)
    stored = library.start(*names)
    for _ in range(3):
        new_names = rng.sample(places, 7)
        for number, name in enumerate(names):
            library.move(name, f"aside/{number}")
        for number, name in enumerate(new_names):
            library.move(f"aside/{number}", name)
        library.index(prune=rng.random() < 0.5)
        stored, names = {new: stored[old] for old, new in zip(names, new_names, strict=True)}, new_names
        assert (library.stored(), library.model.loads) == (stored, 0)
