"""Fetching public files. Nothing half downloaded or half unpacked ever stands under its final name."""

import re
import shutil
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from store.errors import InvalidInputError, UnavailableError
from store.progress import Progress, silent

_MEGABYTE = 1 << 20


@dataclass(frozen=True)
class Archive:
    """A ZIP file whose `members` (a pattern) all lie in `folder`."""

    path: str
    folder: str
    members: str
    max_unpacked_bytes: int = 2 << 30


@dataclass(frozen=True)
class Dataset:
    source: str
    archives: tuple[Archive, ...]
    photos: str
    captions: str
    terms: str


@dataclass(frozen=True)
class Downloaded:
    photos: Path
    captions: Path
    terms: str


DATASETS = {
    "coco-val2017": Dataset(
        # The bucket behind images.cocodataset.org, under the name that its certificate covers.
        source="https://s3.amazonaws.com/images.cocodataset.org",
        archives=(
            Archive("annotations/annotations_trainval2017.zip", "annotations", r"(captions|instances)_val2017\.json"),
            Archive("zips/val2017.zip", "val2017", r"\d{12}\.jpg"),
        ),
        photos="val2017",
        captions="annotations/captions_val2017.json",
        terms="MS-COCO (Lin et al. 2014). The annotations are CC BY 4.0; each photo has its own Flickr licence.",
    )
}


def fetch(url: str, folder: Path, sha256: str | None = None, progress: Progress = silent) -> Path:
    """A file that is there already, with the right checksum if one is given, is not fetched again."""
    import pooch  # Slow to load, and most runs download nothing.

    name = PurePosixPath(url).name
    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(_Bar(f"Downloading {name} (MB)", progress), chunk_size=_MEGABYTE, timeout=30)
    try:
        return Path(pooch.retrieve(url, sha256, name, folder, downloader=downloader))
    except (OSError, ValueError) as error:
        raise UnavailableError(f"{url} cannot be downloaded: {str(error).rstrip('.')}.") from error


def download_dataset(name: str, folder: Path, mirror: str | None = None, progress: Progress = silent) -> Downloaded:
    """Run again, it fetches only the archives that are not yet unpacked."""
    if name not in DATASETS:
        raise InvalidInputError(f"There is no data set '{name}'. Choose from: {', '.join(DATASETS)}.")
    dataset = DATASETS[name]
    for archive in dataset.archives:
        target = folder / archive.folder
        if target.exists():
            if not any(re.fullmatch(archive.members, file.name) for file in target.iterdir()):
                raise InvalidInputError(
                    f"{target} exists and holds no part of {name}. Choose another folder with --to."
                )
            continue
        packed = folder / PurePosixPath(archive.path).name
        if packed.is_file():  # The user's own copy, perhaps fetched with a tool that can resume.
            _unpack(packed, archive, target, progress)
            continue
        packed = fetch(f"{(mirror or dataset.source).rstrip('/')}/{archive.path}", folder, progress=progress)
        try:
            _unpack(packed, archive, target, progress)
        except InvalidInputError:
            packed.unlink()
            raise
        packed.unlink()
    return Downloaded(folder / dataset.photos, folder / dataset.captions, dataset.terms)


def _unpack(packed: Path, archive: Archive, target: Path, progress: Progress) -> None:
    """Only expected names are written, as plain files, so an archive cannot reach outside `target`."""
    draft = target.with_name(f".{target.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        with zipfile.ZipFile(packed) as zipped:
            pattern = re.compile(f"{archive.folder}/(?:{archive.members})")
            members = [member for member in zipped.infolist() if pattern.fullmatch(member.filename)]
            if not members or sum(member.file_size for member in members) > archive.max_unpacked_bytes:
                raise zipfile.BadZipFile("it does not hold the expected files")
            for done, member in enumerate(members, start=1):
                with zipped.open(member) as source, (draft / PurePosixPath(member.filename).name).open("wb") as copy:
                    shutil.copyfileobj(source, copy)
                progress(f"Unpacking {packed.name}", done, len(members))
        draft.rename(target)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise InvalidInputError(f"{packed} is damaged ({error}). Download it again.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@dataclass
class _Bar:
    """Our progress in the shape that pooch expects. It ends with a reset and one update of the whole size."""

    stage: str
    progress: Progress
    total: int = 0
    done: int = 0

    def update(self, size: int) -> None:
        self.done = min(self.done + size, self.total) if self.total else self.done + size
        self.progress(self.stage, -(-self.done // _MEGABYTE), -(-self.total // _MEGABYTE))

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        """The caller owns the display."""
