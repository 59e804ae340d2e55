"""Changing a collection. Each call is one transaction: all of it is stored, or none."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from store import previews
from store.changes import Change
from store.errors import InvalidInputError, NotFoundError, SpaceMismatchError
from store.files import is_url
from store.lmdb import codec, concepts, copies, exclusions, mutations
from store.lmdb.editing import Editor, edit
from store.lock import commit_lock
from store.manifest import FORMAT
from store.reader import RECORDS, UPLOADS, Reader
from store.records import Embedding, EmbeddingSpace, Exclusion, Name, Photo, Regions, StoredPhoto
from store.roots import location_of, root_name

_AMENDED = ("file", "fingerprint", "width", "height", "dating")
log = logging.getLogger("wordpatch")

Result = TypeVar("Result")


class Writer:
    def __init__(self, collection: Reader) -> None:
        self.collection: Any = collection  # The `Collection` that made this writer, whose module imports this one.
        self._reader = collection
        self._has_warned = False

    def put(
        self, photos: Sequence[tuple[Photo, Regions]], captions: Sequence[Sequence[str] | None] | None = None
    ) -> list[int]:
        """Add photos and return their ids. Of their embeddings, those that the collection declares are stored.

        A photo of the same name is replaced. It keeps its captions, unless its entry in `captions` is a list.
        """
        entries = [
            mutations.Entry(photo, regions, self._name_replaced_by(photo), texts, *self._encode(photo, regions))
            for (photo, regions), texts in zip(photos, captions or [None] * len(photos), strict=True)
        ]
        outcomes = self._write(lambda editor: [mutations.put_in_order(editor, entry) for entry in entries])
        for entry, (stored, replaced) in zip(entries, outcomes, strict=True):
            if entry.regions.preview:
                self._save_preview(stored, entry.regions.preview)
            for old in replaced:
                previews.discard(self._reader.directory, old)
        return [stored.id for stored, _ in outcomes]

    def _save_preview(self, photo: StoredPhoto, content: bytes) -> None:
        try:
            previews.save(self._reader.directory, photo, content)
        except OSError as error:
            if not self._has_warned:
                log.warning("Previews could not be saved (%s). To make them later, run: wordpatch upgrade", error)
            self._has_warned = True

    def _encode(self, photo: Photo, regions: Regions) -> tuple[tuple[bytes, bytes, bytes], dict[str, bytes]]:
        spaces = self._reader.manifest.embeddings if regions.embeddings else {}
        with _naming(photo):
            photo.validate()
            regions.validate(self._reader.space.width)
            declared = spaces.keys() & regions.embeddings.keys()
            embeddings = {name: _checked(regions.embeddings[name], len(regions), spaces[name]) for name in declared}
        return codec.encode_photo(photo, regions), embeddings

    def _name_replaced_by(self, photo: Photo) -> Name:
        """Its name in the stored Unicode form, unless the disk holds a file of its own under each form."""
        stored = self._reader.find(photo.root, photo.path)
        if stored is None or (stored.root, stored.path) == (photo.root, photo.path):
            return photo.root, photo.path
        old, new = self._reader.local_file(stored), self._reader.local_file(photo)
        if old and new and not old.samefile(new):
            return photo.root, photo.path
        return stored.root, stored.path

    def amend(self, photos: Iterable[StoredPhoto]) -> None:
        """Store a new `file`, `fingerprint`, size or `taken` for photos whose regions, and so ids, stay."""
        self._write(partial(mutations.update, _validated(photos), _AMENDED))

    def move(self, photos: Iterable[StoredPhoto]) -> None:
        """As `amend`, with a new `root` and `path` too. Ids, captions and `identity` stay. Names may be swapped."""
        moving = {photo.id: photo for photo in _validated(photos)}
        owners: dict[Name, int] = {}
        for photo in moving.values():
            name, holder = (photo.root, photo.path), self._reader.find(photo.root, photo.path)
            held = holder and holder.id not in moving and (holder.root, holder.path) == name
            if held or owners.setdefault(name, photo.id) != photo.id:
                raise InvalidInputError(f"Another photo has the name {photo.root}/{photo.path}. Nothing was moved.")
        if moving:
            self._write(partial(mutations.update, list(moving.values()), (*_AMENDED, "root", "path")))

    def declare_embedding(self, name: str, space: EmbeddingSpace) -> None:
        """Say what makes the embeddings of this name. That cannot change while a photo has one."""
        spaces = self._reader.manifest.embeddings
        if not (name.isascii() and name.isidentifier() and len(name) <= 64):
            raise InvalidInputError(f"{name!r} cannot name an embedding. Use up to 64 letters, digits and underscores.")
        if spaces.get(name, space) != space and self._reader.embedded(name):
            raise SpaceMismatchError(
                f"The collection's '{name}' embeddings were made by {spaces[name]} at {spaces[name].revision}, "
                f"not by {space} at {space.revision}. Use that model, or another collection (-c DIR)."
            )
        if spaces.get(name) != space:
            self.update_manifest(embeddings=spaces | {name: space})

    def attach(self, name: str, embeddings: Iterable[tuple[StoredPhoto, Embedding]]) -> int:
        """Give stored photos a declared embedding, keeping their ids. Returns how many of them are still stored."""
        space, values = self._reader.manifest.embeddings.get(name), []
        if space is None:
            raise InvalidInputError(f"The collection declares no embedding '{name}'.")
        for photo, embedding in embeddings:
            with _naming(photo):
                values.append((photo, _checked(embedding, len(photo.labels), space)))

        def work(editor: Editor) -> int:
            stored = [(photo, value) for photo, value in values if editor.has("photos", codec.number_key(photo.id))]
            for photo, value in stored:
                editor.set_embedding(photo.id, name, value)
                editor.log(Change("attached", photo.patch_ids, name))
            return len(stored)

        return self._write(work)

    def remove(self, names: Iterable[Name]) -> int:
        """Forget the photos with those roots and paths. Only an upload's file is deleted.

        What was judged in any other photo is kept, in case it comes back.
        """
        photos = self._stored(names)

        def forget_uploads(editor: Editor) -> None:
            for photo in photos:
                if photo.root == UPLOADS:
                    concepts.forget(editor, photo)

        return self._forget(photos, forget_uploads)

    def exclude(
        self, names: Iterable[Name], folders: Iterable[Name] = (), pixels: Mapping[int, str | None] | None = None
    ) -> int:
        """As `remove`, and list the photos and folders in `Collection.excluded` until they are readmitted.

        A folder's path ends in a slash. `pixels` has the digests of the photos' pictures, by id.
        """
        photos, listed = self._stored(names), list(folders)

        def record(editor: Editor) -> None:
            for folder in listed:
                exclusions.exclude_folder(editor, folder)
            for photo in (photo for photo in photos if not photo.number):
                name, digest = (photo.root, photo.path), (pixels or {}).get(photo.id)
                captions, contents = tuple(editor.captions(name)), (digest,) if digest else ()
                exclusions.put(editor, Exclusion(*name, photo.fingerprint, captions, contents, id=photo.id))
            for photo in photos:
                concepts.forget(editor, photo)

        return self._forget(photos, record)

    def readmit(self, names: Iterable[Name]) -> int:
        """Let indexing add those photos and folders again. Returns how many photos had been excluded."""
        return self._write(partial(exclusions.readmit, names=list(names)))

    def update_exclusions(self, learned: Sequence[Exclusion] = (), returned: Sequence[Exclusion] = ()) -> None:
        """Store what is now known of excluded photos, and forget the readmitted ones that are back."""

        def work(editor: Editor) -> None:
            for each in learned:
                exclusions.put(editor, each)
            for each in returned:
                exclusions.delete(editor, each)

        if learned or returned:
            self._write(work)

    def _stored(self, names: Iterable[Name]) -> list[StoredPhoto]:
        return list({photo.id: photo for name in names for photo in self._reader.find_all(*name)}.values())

    def _forget(self, photos: list[StoredPhoto], first: Callable[[Editor], None]) -> int:
        def work(editor: Editor) -> None:
            first(editor)
            for photo in photos:
                mutations.remove(editor, photo)

        for photo in photos:  # Before, so that a kill leaves none, and after, for one that a server has just made.
            previews.discard(self._reader.directory, photo)
        self._write(work)
        for photo in photos:
            previews.discard(self._reader.directory, photo)
            if photo.root == UPLOADS and photo.file:
                try:
                    (self._reader.directory / UPLOADS / photo.file).unlink(missing_ok=True)
                except OSError as error:
                    log.warning("The photo %s is removed, but its file could not be deleted: %s", photo.path, error)
        return sum(not photo.number for photo in photos)

    def add_captions(self, captions: Iterable[tuple[Photo, Sequence[str]]], replace: bool = False) -> int:
        """Give stored photos captions, and return how many were new. Repeating a call changes nothing."""
        found = ((self._reader.find(photo.root, photo.path), texts) for photo, texts in captions)
        named = [((photo.root, photo.path), texts) for photo, texts in found if photo]

        def work(editor: Editor) -> int:
            added = 0
            for name, texts in named:
                old = editor.captions(name)
                added += len(set(texts) - set(old))
                editor.set_captions(name, list(dict.fromkeys([*([] if replace else old), *texts])))
            return added

        return self._write(work)

    def _write(self, work: Callable[[Editor], Result]) -> Result:
        if self._reader.manifest.format < FORMAT:  # Ahead of the records, so that an older release never misreads them.
            self.update_manifest()
        return commit(self._reader, work)

    def update_manifest(self, **changes: Any) -> None:
        replace(self._reader.manifest, **changes, format=FORMAT).save(self._reader.directory)

    def add_root(self, folder: Path | str | None, name: str | None = None) -> str:
        """Name a folder of photos; a known folder keeps its name. None is a root without pictures."""
        roots = self._reader.manifest.roots
        name = root_name(roots, self._reader.directory, folder, name)
        location = location_of(folder, self._reader.directory) if folder else None
        self.update_manifest(roots=roots | {name: location or roots.get(name)})
        return name

    def relocate(self, root: str, folder: Path | str) -> None:
        roots = self._reader.manifest.roots
        if root not in roots:
            raise NotFoundError(f"There is no root '{root}'. The roots are: {', '.join(roots) or 'none'}.")
        if not (is_url(folder) or Path(folder).is_dir()):
            raise InvalidInputError(f"{folder} is not a folder.")
        self.update_manifest(roots=roots | {root: location_of(folder, self._reader.directory)})


def commit(collection: Reader, work: Callable[[Editor], Result]) -> Result:
    """One transaction. Concepts are taught beside the writer, so a short lock keeps `last-write` in step with it."""

    def tracked(editor: Editor) -> Result:
        if is_copy:
            copies.mark_as_copy(editor)
        before = editor.revision()
        result = work(editor)
        if editor.revision() != before:
            editor.extend_lineage(before.position)
        return result

    records = collection.directory / RECORDS
    with commit_lock(records):
        is_copy = copies.is_copy(records)
        result = edit(collection.database, tracked)
        copies.note_write(records)
    return result


def _validated(photos: Iterable[StoredPhoto]) -> list[StoredPhoto]:
    listed = list(photos)
    for photo in listed:
        with _naming(photo):
            photo.validate()
    return listed


def _checked(embedding: Embedding, regions: int, space: EmbeddingSpace) -> bytes:
    embedding.validate(regions, space.width)
    return codec.encode_embedding(embedding)


@contextmanager
def _naming(photo: Photo) -> Iterator[None]:
    try:
        yield
    except InvalidInputError as error:
        raise InvalidInputError(f"{photo.path}: {error}") from None
