"""What was judged follows the picture."""

import shutil

import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from service.operations.maintenance.removing import readmit, remove
from store import Collection
from store.errors import UnavailableError
from store.lmdb.editing import edit
from store.maintenance.backup import backup
from store.maintenance.verify import verify_records
from tests.backends.test_mirror import feeding, pull
from wordpatch import Concepts, teach

DRAWN = (1.0, 2.0, 30.0, 40.0)


@pytest.fixture
def taught(library):
    first, _ = library.start("photos/a.png", "photos/b.png").values()
    teach(library / "c", "dock", right=[first[0]], boxes=[("photos/b.png", DRAWN)], done=["b.png"])
    return library


def examples(directory):
    return {each.image: ([box.box for box in each.boxes], each.done) for each in Concepts(directory).get("dock").photos}


def test_examples_outlive_a_move_a_new_detection_an_edit_of_metadata_and_an_absence(taught):
    before = examples(taught / "c")
    assert before == {"a.png": ([(0, 8, 22, 56)], False), "b.png": ([DRAWN], True)}
    taught.move("photos/a.png", "photos/moved.png")
    taught.index()
    taught.index(redo=True)
    (notes := PngInfo()).add_text("Rating", "5")
    Image.open(taught / "photos/b.png").copy().save(taught / "photos/b.png", pnginfo=notes)
    taught.index()
    assert taught.model.detected == 1
    assert examples(taught / "c") == {"moved.png": before["a.png"], "b.png": before["b.png"]}
    remove(taught / "c", ["moved.png"])
    assert list(examples(taught / "c")) == ["b.png"]
    taught.draw("photos/b.png")  # Another picture under the same name.
    taught.index()
    assert examples(taught / "c") == {"moved.png": before["a.png"]}


def test_examples_go_with_an_excluded_photo(taught):
    remove(taught / "c", ["b.png"], exclude=True)
    readmit(taught / "c", ["b.png"])
    taught.index()
    assert list(examples(taught / "c")) == ["a.png"] and Concepts(taught / "c").get("dock").right == 1


def test_examples_reach_backups_and_mirrors_and_their_damage_is_found(taught):
    with Collection(taught / "c") as collection, feeding(collection) as url:
        backup(collection, taught / "copy")
        pull(url, taught / "mirror")
        assert examples(taught / "copy") == examples(taught / "mirror") == examples(taught / "c")
        with pytest.raises(UnavailableError, match="Teach the primary"):
            teach(taught / "mirror", "dock", wrong=[1])
        remove(taught / "c", ["b.png"], exclude=True)
        pull(url, taught / "mirror")
        assert Concepts(taught / "mirror").get("dock").right == 1

        def damage(editor):
            key, value = next(editor.rows("judged"))
            editor.put("judged", key, value.replace(b"22.0", b"23.0"))

        edit(collection.database, damage)
        assert verify_records(collection) == ["A concept's examples are unreadable. Restore a backup."]


def test_teaching_waits_for_no_writer_and_makes_no_ids_skip(taught):
    with taught.writer():
        assert teach(taught / "c", "dock", wrong=[1]).concepts[0].wrong == 1
    shutil.copy(taught / "photos/a.png", taught / "photos/twin.png")
    assert taught.start()["photos/twin.png"][0] == 8
    assert examples(taught / "c")["twin.png"] == examples(taught / "c")["a.png"]
