"""`find` for Python programs and the command line."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from indexer.sources.files import root_folders
from service.concepts.known import named_set
from service.datasets.destination import Destination, Saved
from service.datasets.export import Export
from service.datasets.finding import find_matches
from service.datasets.matches import Rows, read_matches
from service.datasets.outlines import Outlines
from service.datasets.outlining import outline_matches
from service.datasets.queries import FindQuery, FindRequest
from service.datasets.queries_file import read_find_queries
from service.datasets.schemas import FindResult, Match
from service.engine import Engine, engine_for
from service.notebook import Illustrated, data_frame
from service.pictures.hit_sheet import patch_detail
from service.pictures.outlines import in_context
from service.pictures.sheet import Section, Tile, draw_sheet
from service.search.marks import unchecked_notes
from service.search.wording import bracketed, sureness
from service.validation import parse
from store import Collection
from store.errors import InvalidInputError, NotFoundError
from store.progress import Progress, silent
from store.wording import counted

if TYPE_CHECKING:
    from pandas import DataFrame

Queries = str | Path | FindQuery | Mapping[str, str] | Iterable[str | FindQuery | Mapping[str, Any]]
_TILES = 100


def find(
    collection: Engine | str | Path,
    queries: Queries | None = None,
    *,
    set: str | None = None,
    finished_only: bool = False,
    masks: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> "Found":
    """Every likely match, as in `find("collection", "a [horse]", min_probability=0.7)`.

    `queries` is a caption, a list of queries, a dictionary from class names to captions, or the Path of a file of
    queries. The options are FindQuery's fields, and apply to each query that does not set them itself.
    In their place, `set` names a set of concepts, and `finished_only` keeps to the photos that are finished.
    With `masks`, each match also gets its `outline`, which the sheet shows and the saved set holds.
    """
    if (queries is None) == (set is None):
        raise InvalidInputError("Give either queries, or the name of a set of concepts.")
    listed = [] if queries is None else listed_queries(queries, options)
    with engine_for(collection) as engine:
        names = [] if set is None else named_set(engine.collection.concept_sets(), set).names
        listed += [FindQuery.of_concept(name, **options) for name in names]
        asked = {"queries": listed, "review": set and {"set": set}, "finished_only": finished_only, "masks": masks}
        request = parse(FindRequest, asked)
        notes = unchecked_notes(engine.collection, request.queries) if isinstance(queries, Path) else []
        result, rows = find_matches(engine, request, progress)
        result.notes += notes
        outlines = outline_matches(engine, result, rows, progress) if request.masks else None
        return Found(engine.collection, result, rows, outlines)


def listed_queries(queries: Queries, options: dict[str, Any]) -> list[FindQuery]:
    if isinstance(queries, Path):
        queries = read_find_queries(queries)
    elif isinstance(queries, Mapping):
        queries = [{"name": name, "caption": caption} for name, caption in queries.items()]
    listed = [queries] if isinstance(queries, str | FindQuery) else queries
    return [parse(FindQuery, options | _own_fields(each)) for each in listed]


def _own_fields(query: str | FindQuery | Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(query, FindQuery):
        return query.model_dump(exclude_unset=True)
    return dict(query) if isinstance(query, Mapping) else {"caption": query}


class Found(Illustrated):
    """The matches of a `find`, likeliest first, with their counts in `result`. It outlives its engine.

    An event in a video is one match here. A saved set with pictures has its box in every frame.
    """

    def __init__(
        self, collection: Collection, result: FindResult, rows: Rows, outlines: Outlines | None = None
    ) -> None:
        self.result, self._outlines = result, outlines
        self._directory, self._collection_id, self._rows = collection.directory, collection.manifest.id, rows

    def __len__(self) -> int:
        return self.result.listed

    def __iter__(self) -> Iterator[Match]:
        return self._read(self._rows[: len(self)])

    def __repr__(self) -> str:
        return f"<Found: {self.counts()}>"

    def counts(self) -> str:
        patches, photos = counted(self.result.patches, "patch", "patches"), self.result.photos
        if not (video := self.result.video):
            return f"{patches} in {counted(photos, 'photo')}"
        others = f" and {counted(photos - video.frames, 'photo')}" if photos > video.frames else ""
        events = f"{counted(video.events, 'event')} in {counted(video.videos, 'video')}"
        return f"{patches} in {counted(video.frames, 'frame')}{others}, which make {events}"

    def save(
        self, out: str | Path, format: str | None = None, *, overwrite: bool = False, progress: Progress = silent
    ) -> Saved:
        """Write a data set: coco, coco-folder, yolo, crops or csv. A folder whose name ends in .zip is zipped.

        `overwrite` lets a file be replaced, but never a folder.
        """
        destination = Destination.checked(out, format, overwrite)
        with self._opened() as collection:
            export = Export(collection, self.result, self._rows, self._outlines, progress)
            destination.write(export)
            notes, path = export.notes(), destination.path.resolve()
            has_pictures = destination.is_folder or (export.copies_folder and export.copies_folder.exists())
            if has_pictures and any(path.is_relative_to(folder) for _, folder in root_folders(collection)):
                notes.append("The set lies inside an indexed folder. Move it before you index that folder again.")
        return Saved(
            path=str(path), format=destination.format, patches=export.patches, photos=export.photos, notes=notes
        )

    def sheet(self, tiles: int = _TILES) -> Image.Image:
        """The matches outlined in their photos. Of more than `tiles`, an even sample from likeliest to least likely."""
        places = np.unique(np.linspace(0, len(self) - 1, min(tiles, len(self))).round().astype(int))
        shown = [
            Tile(
                partial(in_context, match, outline=match.outline),
                f"{sureness(match.probability, match.score)}  {match.name}",
                patch_detail(match),
            )
            for match in self._read(self._rows[places])
        ]
        sample = f" These {len(shown)} are an even sample." if len(places) < len(self) else ""
        said = [f"{self.counts()}.{sample}"] if len(self) else ["No match reaches the cut.", *self.result.notes]
        return draw_sheet("; ".join(map(bracketed, self.result.queries)), [Section(shown)], said)

    def to_dataframe(self) -> "DataFrame":
        """One row for each match. Needs the 'pandas' extra."""
        return data_frame(self, Match)

    def _read(self, rows: Rows) -> Iterator[Match]:
        with self._opened() as collection:
            yield from read_matches(collection, rows, [query.name for query in self.result.queries], self._outlines)

    @contextmanager
    def _opened(self) -> Iterator[Collection]:
        with Collection(self._directory) as collection:
            if collection.manifest.id != self._collection_id:
                raise NotFoundError(f"The collection at {self._directory} has been replaced since this was found.")
            yield collection
