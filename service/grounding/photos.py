"""`ground` for Python programs and the command line, which may name a photo in several ways."""

import weakref
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from indexer.pictures import MAX_PIXELS, open_picture
from indexer.sources.files import root_folders
from indexer.sources.originals import has_changed
from service.engine import Engine, engine_for
from service.grounding.locating import DRAWN_SIDE, ground_picture, ground_stored, named_photo, single_photo
from service.grounding.schemas import Grounding, GroundQuery
from service.operations.extraction import LazyExtractor
from service.schemas import PatchRecord
from service.validation import parse
from store import Collection, StoredPhoto
from store.checked_ids import number_in
from store.errors import NotFoundError

# An engine that is given many new photos loads its detector once.
_extractors: weakref.WeakKeyDictionary[Engine, LazyExtractor] = weakref.WeakKeyDictionary()


def ground(
    collection: Engine | str | Path, photo: int | PatchRecord | str | Path | bytes, caption: str, **options: Any
) -> Grounding:
    """The box for each thing that the caption names, as in `ground("collection", "trip/7.jpg", "a dog on a couch")`.

    `photo` is a hit or a patch's id, a stored photo's name, any picture file, or such a file's bytes.
    The options are `context` and `min_probability`.
    """
    query = parse(GroundQuery, {"caption": caption, **options})
    with engine_for(collection) as engine:
        source = photo if isinstance(photo, bytes) else _resolved(engine.collection, photo)
        if isinstance(source, StoredPhoto):
            return ground_stored(engine, query, source)
        picture = open_picture(source)
        engine.searcher()  # If nothing can be searched yet, say so before a detector is loaded.
        regions = _extractors.setdefault(engine, LazyExtractor(weakref.proxy(engine), MAX_PIXELS)).extract(picture)
        answer = ground_picture(engine, query, (picture.width, picture.height), regions)
        return answer.showing(partial(open_picture, source, enough=DRAWN_SIDE))


def _resolved(collection: Collection, photo: int | PatchRecord | str | Path) -> StoredPhoto | Path:
    """The stored photo, or else the file to read. A file that is indexed and unchanged needs no detector."""
    if not isinstance(photo, str | Path):
        return collection.patch((photo.checked_id or photo.id) if isinstance(photo, PatchRecord) else photo).photo
    if Path(photo).is_file():
        file = Path(photo).resolve()
        holders = ((root, folder) for root, folder in root_folders(collection) if file.is_relative_to(folder))
        stored = (collection.find(root, file.relative_to(folder).as_posix()) for root, folder in holders)
        return next((single_photo(each) for each in stored if each and not has_changed(collection, each)), file)
    name = Path(photo).as_posix()
    with suppress(NotFoundError):
        return named_photo(collection, name)
    root, _, path = name.partition("/")
    if stored_photo := collection.find(root, path) if path else None:  # As search prints it.
        return single_photo(stored_photo)
    if name.isdecimal() or number_in(name) is not None:
        return collection.patch(name).photo
    raise NotFoundError(f"{photo} is neither a file nor the name of a photo in the collection.")
