"""A read-only copy of a collection on another host's disk, kept level with the primary while servers read it.

Files arrive before the records that name them, and records before the manifest, so it may be killed anywhere.
"""

import json
import shutil
from base64 import b64decode
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

from store import previews
from store.collection import Collection
from store.errors import DamagedError, InvalidInputError, NotFoundError
from store.files import parse_versioned, sync, write_atomically
from store.lmdb import codec
from store.lmdb.database import Database
from store.lmdb.editing import edit
from store.lmdb.tables import Tables, read
from store.lock import writer_lock
from store.manifest import MANIFEST, Manifest, Part
from store.mirror.source import COMPARED_TABLES, FORMAT, ROWS_PER_PAGE, Answer, digest_of, kept_inside, page_of
from store.mirror.state import MIRROR_FILE, is_mirror
from store.mirror.update import START_AGAIN, Update, amend_records, progress_of, replace_rows
from store.parts import PUBLISHED, remove_unused, seal
from store.progress import Progress, silent
from store.reader import RECORDS
from store.records import StoredPhoto


class Primary(Protocol):
    """A `Source`, somewhere else. A route is the name of one of its methods."""

    def ask(self, route: str, **arguments: Any) -> Answer: ...

    def download(self, target: Path, route: str, **arguments: Any) -> None: ...


@contextmanager
def open_mirror(directory: Path, primary: Primary, folders: dict[str, Path], wait: float) -> Iterator["Mirror"]:
    """Holds the writer's lock throughout, which is what makes the mirror read-only."""
    if not is_mirror(directory):
        if directory.exists() and any(entry.name != "lost+found" for entry in directory.glob("[!.]*")):
            raise InvalidInputError(f"{directory} is neither empty nor a mirror. Name a new folder with -c DIR.")
        identity = _identity(primary.ask("state"))
        directory.mkdir(parents=True, exist_ok=True)
        write_atomically(directory / MIRROR_FILE, json.dumps(identity).encode())
    with writer_lock(directory, "mirror follow", wait):
        if Collection.exists(directory):
            with Collection(directory) as collection:
                previews.sweep(collection)
        database = Database.acquire(directory / RECORDS)
        try:
            yield Mirror(directory.absolute(), database, primary, folders)
        finally:
            database.release()


def _identity(state: Answer) -> Answer:
    if state["format"] != FORMAT or "compared" not in state:
        raise InvalidInputError("The primary runs a release of wordpatch that this one cannot follow. Upgrade both.")
    return {"format": FORMAT, "id": json.loads(state["manifest"])["id"], "home": state["home"]}


class Mirror:
    """`folders` says where this host has a root's photos, if not where the primary has them."""

    def __init__(self, directory: Path, database: Database, primary: Primary, folders: dict[str, Path]) -> None:
        self._directory, self._database, self._primary = directory, database, primary
        self._folders = {root: str(folder.resolve()) for root, folder in folders.items()}
        marker = directory / MIRROR_FILE
        self._follows = parse_versioned(marker.read_bytes(), marker, FORMAT, START_AGAIN)
        self._compared_version: int | None = None
        self._comparing: Iterator[bool] = iter(())
        self._roots: dict[str, str | None] = {}
        self._format = 1

    def pull(self, pages: int | None = None, progress: Progress = silent) -> None:
        """Take every new photo, logged change, probe and index, and compare up to `pages` pages of the rest."""
        state = self._primary.ask("state")
        if _identity(state) != self._follows:
            raise DamagedError(f"The primary is another collection, or was restored from a copy. {START_AGAIN}")
        manifest = Manifest.parse(state["manifest"].encode(), Path(MANIFEST))
        if unknown := self._folders.keys() - manifest.roots.keys():
            raise InvalidInputError(f"There is no root '{min(unknown)}'. The roots are: {', '.join(manifest.roots)}.")
        self._roots = manifest.roots
        self._adopt_format(manifest)
        for part in manifest.publication.parts if manifest.publication else ():
            self._fetch_part(part)
        while self._take_changes():
            progress("Copying records", read(self._database, Tables.revision).next_id, 0)
        self._adopt(replace(manifest, roots=manifest.roots | self._folders))
        try:
            if not list(islice(self._comparing, pages)) and self._compared_version != state["version"]:
                self._compared_version, self._comparing = state["version"], self._compare(state["compared"])
                list(islice(self._comparing, pages))
        except BaseException:
            self._compared_version = None
            raise

    def _fetch_part(self, part: Part) -> None:
        folder = self._inside(PUBLISHED, part.name)
        sizes = {file.name: file.stat().st_size for file in folder.glob("*")}
        if all(sizes.get(name) == size for name, (size, _) in part.files.items()):
            return
        draft = self._directory / PUBLISHED / "arriving"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        for name in part.files:
            self._primary.download(self._inside(draft, name), "published_file", part=part.name, name=name)
        if seal(draft).files != part.files:
            raise DamagedError(f"{part.name} arrived damaged. On the primary, run: wordpatch check --repair")
        shutil.rmtree(folder, ignore_errors=True)  # A copy that has lost a file, or some of one.
        draft.rename(folder)
        sync(folder.parent)

    def _take_changes(self) -> bool:
        before, token = read(self._database, progress_of)
        answer = self._primary.ask(
            "changes",
            next_id=before.next_id,
            removals=before.changes,
            lineage=token[0] if token else 0,
            format=self._format,
        )
        update = Update(answer)
        parted = token and token not in update.lineage[:1]
        if parted or update.reached.next_id < before.next_id or update.reached.changes < before.changes:
            raise DamagedError(f"The primary has gone back to an earlier state. {START_AGAIN}")
        if update.reached != before or len(update.lineage) > bool(token):
            fetched = self._fetch_pictures(update.arriving())
            for photo in edit(self._database, update.apply):
                previews.discard(self._directory, photo)
                if (file := self._picture(photo)) and file not in fetched and not photo.number:
                    file.unlink(missing_ok=True)
        return bool(answer["more"])

    def _fetch_pictures(self, photos: Iterable[StoredPhoto]) -> set[Path]:
        wanted = {file: photo for photo in photos if not photo.number and (file := self._picture(photo))}
        for file, photo in wanted.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            draft = self._directory / ".arriving"
            with suppress(NotFoundError):  # Removed meanwhile, or missing there too.
                self._primary.download(draft, "picture", photo_id=photo.id)
                sync(draft)
                draft.replace(file)
        return set(wanted)

    def _picture(self, photo: StoredPhoto) -> Path | None:
        folder = kept_inside(photo.root, self._roots | self._folders)
        return self._inside(folder, photo.file) if folder and photo.file else None

    def _inside(self, folder: str | Path, name: str) -> Path:
        path = self._directory / folder / name
        if not path.resolve().is_relative_to(self._directory.resolve()):
            raise DamagedError(f"The primary names a file outside the collection's folder: {name}")
        return path

    def _adopt_format(self, manifest: Manifest) -> None:
        """Ahead of the records, so that an older program here never opens ones that it would misread."""
        if (path := self._directory / MANIFEST).exists():
            ours = Manifest.parse(path.read_bytes(), path)
            self._adopt(replace(ours, format=manifest.format, embeddings=manifest.embeddings))
        self._format = manifest.format

    def _adopt(self, manifest: Manifest) -> None:
        path = self._directory / MANIFEST
        if not path.exists() or Manifest.parse(path.read_bytes(), path) != manifest:
            manifest.save(self._directory)
            with Collection(self._directory) as collection:
                remove_unused(collection)

    def _compare(self, offered: Iterable[str]) -> Iterator[bool]:
        """A step for each page, so that a large collection's new photos need not wait for all of it."""
        for table in (table for table in offered if table in COMPARED_TABLES):
            start: bytes | None = b""
            while start is not None:
                start = self._compare_page(table, start)
                yield True

    def _compare_page(self, table: str, start: bytes) -> bytes | None:
        ours = read(self._database, lambda tables: page_of(tables, table, start))
        answer = self._primary.ask("page", table=table, start=start.hex(), digest=digest_of(ours), format=self._format)
        sent = answer["rows"]
        rows = ours if sent is None else [(b64decode(key), b64decode(value)) for key, value in sent]
        stop = rows[-1][0] + b"\0" if len(rows) == ROWS_PER_PAGE else None
        if sent is not None and table == "photos":
            theirs = [codec.decode_photo(*row) for row in rows]
            here = read(self._database, lambda tables: [tables.photo(photo.id) for photo in theirs])
            self._fetch_pictures(new for new, old in zip(theirs, here, strict=True) if old and old.file != new.file)
            edit(self._database, partial(amend_records, rows))
        elif sent is not None:
            edit(self._database, partial(replace_rows, table, start, stop, rows))
        return stop
