"""The names of Visual Genome's 1,600 classes and 400 attributes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from indexer.datasets.download import fetch
from indexer.vocabulary import read_vocabulary, without_background
from store.errors import InvalidInputError, UnavailableError
from store.files import sha256
from store.machine.cache import cache_folder

SOURCE = "https://raw.githubusercontent.com/airsplay/py-bottom-up-attention/85ec9b7/demo/data/genome/1600-400-20"


@dataclass(frozen=True)
class NameList:
    file: str
    sha256: str
    length: int
    option: str

    def find(self, folders: Iterable[Path]) -> list[str] | None:
        """The published list, if it lies in one of the folders or was downloaded before."""
        files = (folder / self.file for folder in (*folders, cache_folder("visual-genome")))
        return next((read_vocabulary(file) for file in files if file.is_file() and sha256(file) == self.sha256), None)

    def download(self) -> list[str]:
        try:
            return read_vocabulary(fetch(f"{SOURCE}/{self.file}", cache_folder("visual-genome"), self.sha256))
        except UnavailableError as error:
            raise UnavailableError(f"{error} Or get the file another way and pass {self.option} FILE.") from error

    def fit(self, names: list[str], any_length: bool = False) -> list[str]:
        """A line too many or too few shifts every name after it, so a near miss is refused even with `any_length`."""
        names = without_background(names, self.length)
        off_by = abs(len(names) - self.length)
        if off_by and not (any_length and off_by > self.length // 50):
            raise InvalidInputError(
                f"{self.option} has {len(names):,} names, but Visual Genome's {self.file} has {self.length:,}. "
                "Classes are known by their place in the list: remove any title, and restore any missing line."
            )
        return names


OBJECTS = NameList(
    "objects_vocab.txt", "d985096938db111f585a311ff0a2ee9092fbc325c3a619ac9622e57e5389722f", 1600, "--vocabulary"
)
ATTRIBUTES = NameList(
    "attributes_vocab.txt", "19981b5a288f284c576545a21de78634f1a78c26b6949f7acf12b924739fdc66", 400, "--attributes"
)


def visual_genome_names(
    objects: list[str] | None, attributes: list[str] | None, near: Sequence[Path], any_length: bool = False
) -> tuple[list[str], list[str]]:
    """What is given, else the published lists. Attributes are optional, so nothing is downloaded for them alone."""
    if objects is None and (objects := OBJECTS.find(near)) is None:
        objects = OBJECTS.download()
        attributes = attributes or ATTRIBUTES.download()
    objects = OBJECTS.fit(objects, any_length)
    if attributes is None and len(objects) == OBJECTS.length:
        attributes = ATTRIBUTES.find(near)
    return objects, ATTRIBUTES.fit(attributes, any_length) if attributes else []
