"""Running the extractor over picture files, several of which are decoded, detected or previewed at any time."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from indexer.extractor.models import Extractor, Inputs
from indexer.extractor.threads import batches, map_ahead, map_in_lanes
from indexer.pictures.previews import make_preview
from indexer.sources.files import Skipped, Source, is_slow, prefetched
from store import Photo, Regions
from store.errors import InvalidInputError, UnavailableError

Outcome = tuple[Photo, Regions] | Skipped


@dataclass(frozen=True)
class _Decoded:
    photo: Photo
    inputs: Inputs
    slow: bool


def detect_sources(extractor: Extractor, sources: Iterable[Source]) -> Iterator[Outcome]:
    """One outcome for each source, in their order."""
    sources = prefetched(sources)
    if extractor.in_lanes:
        return map_in_lanes(partial(_outcome, extractor), sources)
    size = extractor.batch_size
    decoded = map_ahead(partial(_decode, extractor), sources, size)
    detected = (each for batch in batches(decoded, size, _pixels) for each in _detect(extractor, batch))
    return map_ahead(_with_preview, detected, size)


def _outcome(extractor: Extractor, source: Source) -> Outcome:
    (detected,) = _detect(extractor, [_decode(extractor, source)])
    return _with_preview(detected)


def _decode(extractor: Extractor, source: Source) -> _Decoded | Skipped:
    try:
        photo, picture = source.read()
        inputs = extractor.prepare(picture)
    except UnavailableError:
        raise
    except Exception as error:  # No single file may stop a run.
        return Skipped(source.path, str(error) or type(error).__name__)
    return _Decoded(photo, inputs, is_slow(photo, source.file))


def _pixels(item: _Decoded | Skipped) -> int:
    return 0 if isinstance(item, Skipped) else math.prod(item.inputs.picture.image.size)


def _detect(extractor: Extractor, batch: list[_Decoded | Skipped]) -> Iterator[tuple[_Decoded, Regions] | Skipped]:
    inputs = [item.inputs for item in batch if isinstance(item, _Decoded)]
    found = iter(extractor.detect(inputs) if inputs else ())
    for item in batch:
        yield item if isinstance(item, Skipped) else _checked(item, next(found), extractor.space.width)


def _checked(decoded: _Decoded, regions: Regions, width: int) -> tuple[_Decoded, Regions] | Skipped:
    try:
        regions.validate(width)
    except InvalidInputError as error:
        return Skipped(decoded.photo.path, f"the detector failed on it: {error}")
    return decoded, regions


def _with_preview(item: tuple[_Decoded, Regions] | Skipped) -> Outcome:
    if isinstance(item, Skipped):
        return item
    decoded, regions = item
    return decoded.photo, replace(regions, preview=make_preview(decoded.inputs.picture, regions.boxes, decoded.slow))
