"""What must hold of a collection after its writer was killed."""

import zlib
from dataclasses import dataclass
from pathlib import Path

from probe import load_published
from store import Collection
from store.index import LiveIndex
from store.maintenance.verify import verify_published, verify_records
from store.reader import UPLOADS
from store.records import IMAGE_TEXT


@dataclass(frozen=True)
class Seen:
    """A photo as a reader saw it. `regions` and `embedding` are checksums."""

    name: str
    captions: tuple[str, ...]
    regions: int
    embedding: int | None


State = dict[int, Seen]


def read_state(directory: Path) -> State:
    """Each photo by its id. One that is moved or removed while it is being read is left out."""
    if not Collection.exists(directory):
        return {}
    state = {}
    with Collection(directory) as collection:
        for photo, regions in collection.scan():
            captions, embedding = collection.captions(photo), regions.embeddings.get(IMAGE_TEXT)
            checksum = zlib.crc32(embedding.photo.tobytes() + embedding.regions.tobytes()) if embedding else None
            if collection.photo(photo.id) == photo:
                state[photo.id] = Seen(f"{photo.root}/{photo.path}", tuple(captions), photo.checksum, checksum)
    return state


def require_kept(committed: State, now: State, finished: State) -> None:
    """All that a reader saw is still there, unless the step was to remove it. `finished` is the step's result."""
    for photo_id, seen in committed.items():
        if photo_id in finished:
            assert photo_id in now, f"{seen.name} was lost"
            kept = now[photo_id]
            assert kept.name in (seen.name, finished[photo_id].name), f"{seen.name} became {kept.name}"
            assert kept.regions == seen.regions, f"{seen.name} has other regions"
            assert kept.captions in (seen.captions, finished[photo_id].captions), f"{seen.name} has other captions"
            assert seen.embedding in (None, kept.embedding), f"{seen.name} lost its embedding"
    names = [{seen.name for seen in state.values()} for state in (committed, finished, now)]
    assert names[0] & names[1] <= names[2], "a photo that was being replaced is gone"


def outline(state: State) -> dict[int, tuple[object, ...]]:
    """Ids, names, captions and who has an embedding. The vectors' last digits can differ with the batch."""
    return {number: (seen.name, seen.captions, seen.embedding is not None) for number, seen in state.items()}


def require_sound(directory: Path) -> None:
    """`check` passes, each upload has the picture that was sent with its caption, and search finds what is stored."""
    if not Collection.exists(directory):
        return
    with Collection(directory) as collection, collection.writer("check") as writer:
        assert not (faults := verify_records(writer.collection) or verify_published(writer.collection)), faults
        photos = list(collection.photos())
        for photo in photos:
            if photo.root == UPLOADS:
                (sent,) = collection.captions(photo)
                assert collection.local_file(photo).read_bytes() == Path(sent).read_bytes(), photo.path
        if publication := collection.manifest.publication:
            probe = load_published(collection)
            (hits,) = LiveIndex(collection, probe, publication.index, "cpu").search(probe.sample_queries[:1], 10_000)
            assert sorted(hits.ids) == [patch for photo in photos for patch in photo.patch_ids]
