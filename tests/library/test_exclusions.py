"""What is excluded stays out, and what is asked back has its captions again."""

import shutil

import pytest
from PIL import Image

from service.operations.maintenance.removing import readmit, remove
from store import Collection, previews
from tests.tiny import draw_photo


def exclude(library, *names):
    return remove(library / "c", [str(library / name) for name in names], exclude=True)


def ask_back(library, *names):
    return readmit(library / "c", [str(library / name) for name in names])


def captions(library):
    return {name: texts for name, (_, texts) in library.stored().items()}


def set_orientation(file, turn):
    """Changes the metadata and leaves a JPEG's compressed pixels alone."""
    exif = Image.Exif()
    exif[0x0112] = turn
    content, segment = file.read_bytes(), exif.tobytes()
    file.write_bytes(content[:2] + b"\xff\xe1" + (len(segment) + 2).to_bytes(2) + segment + content[2:])


@pytest.mark.parametrize("edited", [False, True])
@pytest.mark.parametrize("name", ["photos/2.jpg", "photos/x/new.jpg", "photos/1.jpg"])
def test_a_photo_stays_out_through_a_rename_and_an_edit_of_its_metadata(library, name, edited):
    (library / "photos").mkdir()
    Image.open(draw_photo(library / "drawn.png", 99)).resize((1501, 1003)).save(library / "photos/2.jpg")
    library.start("photos/1.jpg", "photos/other.jpg")
    exclude(library, "photos/2.jpg")
    library.move("photos/2.jpg", name)
    if edited:
        set_orientation(library / name, 6)
    report = library.index(prune=True, redo=True)
    assert (report.excluded, report.added) == (1, 0)
    assert ("photos/1.jpg" in library.stored()) == (name != "photos/1.jpg")
    assert ask_back(library, "photos/2.jpg") == 1
    assert library.index().added == 1
    assert captions(library)[name] == ["first seen as 2.jpg"]
    with Collection(library / "c") as collection:
        assert collection.excluded(readmitted=True) == []


def test_it_is_followed_through_edits_of_its_pixels_and_swaps(library):
    before = library.start("photos/a.png", "photos/b.png")
    exclude(library, "photos/b.png")
    for old, new in (("a", "aside"), ("b", "a"), ("aside", "b")):
        library.move(f"photos/{old}.png", f"photos/{new}.png")
    library.index()
    library.draw("photos/a.png")
    library.index()
    library.move("photos/a.png", "photos/c.png")
    assert (library.index().excluded, library.stored()) == (1, {"photos/b.png": before["photos/a.png"]})
    with Collection(library / "c") as collection:
        written = collection.last_write()
        library.index()
        assert collection.last_write() == written


def test_what_arrives_in_an_excluded_folder_stays_out_also_after_a_rename(library):
    library.start("photos/a.png", "photos/b.png", "photos/private/1.png", "photos/private2/1.png")
    assert exclude(library, "photos/private").photos == 1
    library.draw("photos/private/deep/2.png")
    library.move("photos/b.png", "photos/private/b.png")
    public = {"photos/a.png", "photos/private2/1.png"}
    assert (library.index().excluded, set(library.stored())) == (3, public)
    library.move("photos/private", "photos/secret")
    library.draw("photos/secret/3.png")
    assert (library.index().excluded, set(library.stored())) == (4, public)
    library.draw("photos/secret/4.png")
    assert library.index("photos/secret/4.png").added == 0
    assert ask_back(library, "photos/secret/b.png") == 1
    library.index()
    library.index()
    assert captions(library).keys() - public == {"photos/secret/b.png"}
    assert captions(library)["photos/secret/b.png"] == ["first seen as b.png"]
    assert ask_back(library, "photos/secret") == 4
    assert library.index().added == 4


def test_a_folder_is_excluded_before_it_holds_a_photo(library):
    library.start("photos/a.png")
    (library / "photos/private").mkdir()
    assert exclude(library, "photos/private").folders == 1
    library.draw("photos/private/1.png", "photos/b.png")
    assert library.index().added == 1
    assert "photos/private/1.png" not in library.stored()


def test_a_stored_copy_is_named_and_stays(library):
    library.draw("photos/a.png")
    shutil.copy(library / "photos/a.png", library / "photos/copy.png")
    library.index()
    assert "photos/copy.png" in exclude(library, "photos/a.png").note
    assert library.index(redo=True).replaced == 1


@pytest.mark.parametrize("command", [["index", "photos"], ["upgrade", "--embedder", "none"], ["check", "--repair"]])
def test_previews_that_a_kill_left_are_deleted(library, cli, monkeypatch, command):
    monkeypatch.chdir(library.home)
    library.draw("photos/a.png", "photos/b.png")
    for file in (library / "photos").iterdir():
        Image.open(file).resize((900, 600)).save(file)
    library.index()
    with monkeypatch.context() as killed, library.writer() as writer:
        killed.setattr(previews, "discard", lambda *_: None)
        writer.exclude([("photos", "b.png")])
        kept = previews.location(library / "c", writer.collection.photo(0))
    kept.with_name(".0123abcd.draft").write_text("half a preview")
    assert len(list(kept.parent.iterdir())) == 3
    assert cli(*command, "-c", "c").code == 0
    assert list(kept.parent.iterdir()) == [kept]


def test_previews_that_cannot_be_saved_are_reported(library, cli, caplog):
    library.start("photos/a.png")
    Image.open(library / "photos/a.png").resize((900, 600)).save(library / "photos/large.png")
    (library / "c/previews").write_text("in the way")
    library.index()
    assert "Previews could not be saved" in caplog.text
    assert "large.png: its preview could not be saved" in cli("upgrade", "--embedder", "none", "-c", library / "c").err
