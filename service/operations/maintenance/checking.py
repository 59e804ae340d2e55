"""Checking a collection, and repairing what is derived from its records."""

import shutil
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from indexer.sources import bucket
from indexer.sources.originals import find_original
from probe.published import load_published, shipped_for
from service.operations.gpu_check import Agreement, compare_with_cpu
from store import Collection, StoredPhoto, Writer, previews
from store.errors import DamagedError, InvalidInputError, NewerFormatError, WordpatchError
from store.files import is_url
from store.index import faiss_device, publish
from store.index.publishing import refuse_newer
from store.maintenance.verify import Findings, open_maybe_damaged, verify_published, verify_records
from store.parts import REPAIR, SET_ASIDE, remove_unused, set_aside
from store.progress import Progress, silent
from store.reader import UPLOADS
from store.wording import counted


@dataclass(frozen=True)
class Checked:
    findings: Findings
    repaired: str | None
    gpu: list[Agreement]

    @property
    def ok(self) -> bool:
        return self.findings.ok and all(agreement.ok for agreement in self.gpu)


def check(
    collection: str | Path, repair: bool = False, device: str = "auto", wait: float = 10.0, progress: Progress = silent
) -> Checked:
    """Nothing is repaired over damaged records, or over a probe or an index that a later release made."""
    faiss_device(device)
    with open_maybe_damaged(collection) as opened:
        # The lock keeps the counts still. A read-only collection has none to take.
        lockless = opened.database.read_only and not repair
        with nullcontext(Writer(opened)) if lockless else opened.writer("check", wait) as writer:
            findings, repaired = Findings(verify_records(opened, progress)), None
            if not findings.records:
                is_there = _presence(opened)
                missing = (photo for photo in opened.files() if photo.file and not is_there(photo))
                findings.missing_photos = [f"{photo.root}/{photo.path}" for photo in missing]
                undeleted = previews.sweep(opened) if repair else None
                try:
                    repaired = _repair(writer, device, progress) if repair else None
                    findings.derived = _faults_of_published(opened)
                except NewerFormatError as error:
                    findings.derived = [str(error)]
                findings.derived += [undeleted] if undeleted else []
        return Checked(findings, repaired, compare_with_cpu(opened) if device == "cuda" and findings.ok else [])


def _faults_of_published(collection: Collection) -> list[str]:
    """Raises NewerFormatError, so that nobody is advised to repair what is only newer."""
    if (publication := collection.manifest.publication) is None:
        return []
    refuse_newer(collection, publication.index)
    faults = []
    try:
        load_published(collection)
    except NewerFormatError:
        raise
    except WordpatchError as error:
        faults.append(str(error) if REPAIR in str(error) else f"{error} Or: {REPAIR}")
    return list(dict.fromkeys([*faults, *verify_published(collection)]))


def _repair(writer: Writer, device: str, progress: Progress) -> str:
    outcome = _rebuild_index(writer, device, progress)
    remove_unused(writer.collection)
    return " ".join([*outcome, *_set_aside_stray_uploads(writer.collection)])


def _rebuild_index(writer: Writer, device: str, progress: Progress) -> list[str]:
    """Make everything under published/ again from the records, and say with which probe."""
    collection, said = writer.collection, []
    if publication := collection.manifest.publication:
        refuse_newer(collection, publication.index)
        try:
            probe = load_published(collection)
        except NewerFormatError:
            raise
        except (DamagedError, InvalidInputError):
            if kept := set_aside(collection, publication.probe):
                said.append(f"The probe that could not be used is now in {kept}.")
        else:
            publish(writer, probe, device, progress)
            return ["Rebuilt the index."]
    if shipped := shipped_for(collection):
        publish(writer, shipped, device, progress)
        return [*said, "Rebuilt the index with the shipped probe. For one of your own, run: wordpatch train"]
    writer.update_manifest(publication=None)
    return [*said, "There is no usable probe, so there is no index. Run: wordpatch train"]


def _set_aside_stray_uploads(collection: Collection) -> list[str]:
    """An upload that was cut short leaves one. So does a restore of older records, and then it may be the only copy."""
    uploaded = {photo.file for photo in collection.photos() if photo.root == UPLOADS}
    strays = [
        file for file in collection.directory.glob(f"{UPLOADS}/*") if file.name not in uploaded and file.is_file()
    ]
    folder = collection.directory / SET_ASIDE / UPLOADS
    for file in strays:
        folder.mkdir(parents=True, exist_ok=True)
        shutil.move(file, folder / file.name)
    return [f"Moved {counted(len(strays), 'uploaded file')} that no photo uses to {folder}."] if strays else []


def _presence(collection: Collection) -> Callable[[StoredPhoto], bool]:
    """A bucket is listed once. If it is out of reach, its photos are missing, as those of an unplugged drive are."""
    objects: set[str] = set()
    for location in collection.manifest.roots.values():
        with suppress(WordpatchError):
            objects.update(bucket.files_under(location) if location and is_url(location) else ())

    def is_there(photo: StoredPhoto) -> bool:
        original = find_original(collection, photo)
        return original is not None and (not is_url(original.file) or original.file in objects)

    return is_there
