"""A folder of crops for each class, as image classifiers load them."""

import math
from collections.abc import Iterator

from service.datasets.export import Export, File
from service.datasets.formats.parts import UniqueNames, safe_name, stem
from service.datasets.formats.table import Listing


def folder(export: Export) -> Iterator[File]:
    """A crop's name starts with its probability in percent, so that a file manager shows the doubtful ones first."""
    names = UniqueNames()
    folders = {name: names.claim(name, number) for name, number in export.classes.items()}
    with Listing() as listing:
        for entry, crops in export.crops():
            for match, crop in zip(entry.matches, crops, strict=True):
                percent, suffix = math.floor(100 * (match.probability or 0)), "png" if match.outline else "jpg"
                path = f"{folders[match.name]}/{percent:03d}-{safe_name(stem(entry.photo))}-{match.id}.{suffix}"
                listing.record(entry, match, path)
                yield path, [crop]
        yield listing.file()
