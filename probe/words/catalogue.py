"""The published benchmarks: what each measures, and where its file is fetched from."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from store.errors import InvalidInputError, UnavailableError
from store.machine.cache import cache_folder


@dataclass(frozen=True)
class PublishedSet:
    """`column` holds the score or the class, counted from 1. `digest` is that of the table, `sha256` of the file."""

    name: str
    language: str
    measures: str
    size: str
    column: str
    digest: str
    sha256: str
    url: str


@cache
def catalogue() -> list[PublishedSet]:
    """A set that circulates in two layouts has two entries, and its name fetches the first."""
    with Path(__file__).with_name("catalogue.tsv").open(encoding="utf-8") as file:
        return [PublishedSet(**row) for row in csv.DictReader(file, delimiter="\t")]


def by_name() -> dict[str, PublishedSet]:
    names: dict[str, PublishedSet] = {}
    for entry in catalogue():
        names.setdefault(entry.name, entry)
    return names


def named(name: str) -> list[PublishedSet]:
    """One set, or all of a language's. Letter case and hyphens do not matter."""
    key = _plain(name)
    if key == "esslli2b":
        raise InvalidInputError(
            "ESSLLI 2b has no public copy to fetch. Give the path of your own file, with a noun and its class a row."
        )
    return [entry for entry in by_name().values() if key in (_plain(entry.name), entry.language)]


def recognise(digest: str) -> PublishedSet | None:
    return next((entry for entry in catalogue() if entry.digest == digest), None)


def fetch(entry: PublishedSet) -> Path:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    try:
        downloader = pooch.HTTPDownloader(timeout=30)
        return Path(pooch.retrieve(entry.url, entry.sha256, entry.name, cache_folder("words"), downloader=downloader))
    except ValueError as error:
        raise UnavailableError(f"{entry.url} does not match the checksum of {entry.name}, and was not used.") from error
    except OSError as error:
        raise UnavailableError(
            f"{entry.name} cannot be fetched ({type(error).__name__}). Download {entry.url} and give the file's path."
        ) from error


def _plain(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "")
