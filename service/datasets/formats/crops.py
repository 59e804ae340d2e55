"""A folder of crops for each class, as image classifiers load them."""

import math
from collections.abc import Iterator
from itertools import count

from service.datasets.export import Export, File
from service.datasets.formats.parts import UniqueNames, safe_name, stem
from service.datasets.formats.table import Listing


def folder(export: Export) -> Iterator[File]:
    """A crop's name starts with its probability in percent, so that a file manager shows the doubtful ones first."""
    names, drawn = UniqueNames(), count(1)
    folders = {name: names.claim(name, number) for name, number in export.classes.items()}
    with Listing() as listing:
        for entry, crops in export.crops():
            for match, crop in zip(entry.matches, crops, strict=True):
                percent, suffix = math.floor(100 * (match.probability or 0)), "png" if match.outline else "jpg"
                patch = f"{match.id}-drawn-{next(drawn)}" if match.drawn else match.id
                path = f"{folders[match.name]}/{percent:03d}-{safe_name(stem(entry.photo))}-{patch}.{suffix}"
                listing.record(entry, match, path)
                yield path, [crop]
        yield listing.file()
