"""What must hold of a collection after its writer was killed."""

import zlib
from dataclasses import dataclass
from pathlib import Path

from probe.published import load_published
from store import Collection
from store.index import LiveIndex
from store.lmdb.concepts import JUDGED, decode_judged
from store.maintenance.verify import verify_published, verify_records
from store.reader import UPLOADS
from store.records import IMAGE_TEXT


@dataclass(frozen=True)
class Seen:
    """A photo as a reader saw it. `regions` and `embedding` are checksums. `judged` counts its verdicts."""

    name: str
    captions: tuple[str, ...]
    regions: int
    embedding: int | None
    judged: int


State = dict[int, Seen]


def read_state(directory: Path) -> State:
    """Each photo by its id. One that is moved or removed while it is being read is left out."""
    if not Collection.exists(directory):
        return {}
    state = {}
    with Collection(directory) as collection:
        rows = collection.read(lambda tables: list(map(decode_judged, tables.rows(JUDGED))))
        judged = {photo: len(each.verdicts) + len(each.done) for each in rows for photo in each.photos}
        for photo, regions in collection.scan():
            captions, embedding = collection.captions(photo), regions.embeddings.get(IMAGE_TEXT)
            checksum = zlib.crc32(embedding.photo.tobytes() + embedding.regions.tobytes()) if embedding else None
            if collection.photo(photo.id) == photo:
                name, verdicts = f"{photo.root}/{photo.path}", judged.get(photo.id, 0)
                state[photo.id] = Seen(name, tuple(captions), photo.checksum, checksum, verdicts)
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
            assert kept.judged in (seen.judged, finished[photo_id].judged), f"{seen.name} has other verdicts"
            assert kept.judged >= seen.judged, f"{seen.name} lost its verdicts"
    names = [{seen.name for seen in state.values()} for state in (committed, finished, now)]
    assert names[0] & names[1] <= names[2], "a photo that was being replaced is gone"


def outline(state: State) -> dict[str, tuple[object, ...]]:
    """Names, captions, verdicts and who has an embedding.

    The vectors' last digits can differ with the batch, and ids may skip ahead after a kill.
    """
    return {seen.name: (seen.captions, seen.judged, seen.embedding is not None) for seen in state.values()}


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
