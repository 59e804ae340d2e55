"""A restored collection never gives out an id that meant another photo."""

import shutil

import pytest

from store import Collection
from store.maintenance.backup import backup


@pytest.mark.parametrize("restored", ["", "records", "records/data.mdb"])
@pytest.mark.parametrize("copied", ["by backup", "by hand"])
def test_ids_are_not_given_out_again(library, copied, restored):
    first = library.start("photos/a.png")
    with Collection(library / "c") as collection:
        following = collection.revision().next_id
        if copied == "by backup":
            backup(collection, library / "kept")
        else:
            shutil.copytree(library / "c", library / "kept")
    given = {library.start("photos/b.png")["photos/b.png"][0]}
    assert given == {following}
    for name in ("c.png", "d.png"):
        source, target = library / "kept" / restored, library / "c" / restored
        if source.is_dir():
            shutil.rmtree(target)
        (shutil.copytree if source.is_dir() else shutil.copy2)(source, target)
        with library.writer() as writer:  # A write that adds no photo must not hide the restore.
            writer.add_captions([])
        library.draw(f"photos/{name}")
        library.index()
        stored = library.stored()
        assert stored.pop("photos/a.png") == first["photos/a.png"]
        ids = {photo_id for photo_id, _ in stored.values()}
        assert given.isdisjoint(ids)
        assert max(ids) - min(ids) < 100
        given |= ids
