"""Running a detector over picture files, several of which are decoded, detected or previewed at any time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from indexer.detectors.base import Detector, Prepared
from indexer.extractor.threads import batches, map_ahead, map_in_lanes, runs_in_lanes
from indexer.pictures import Picture
from indexer.pictures.previews import make_preview
from indexer.sources.files import Skipped, Source
from store import Photo, Regions
from store.errors import InvalidInputError

Outcome = tuple[Photo, Regions] | Skipped


@dataclass(frozen=True)
class _Decoded:
    photo: Photo
    picture: Picture
    prepared: Prepared


def detect_sources(detector: Detector, sources: Iterable[Source]) -> Iterator[Outcome]:
    """One outcome for each source, in their order. With an `Extractor`, the regions carry embeddings too."""
    if runs_in_lanes(detector):
        return map_in_lanes(partial(_outcome, detector), sources)
    size = detector.batch_size
    decoded = map_ahead(partial(_decode, detector), sources, size)
    detected = (each for batch in batches(decoded, size, _pixels) for each in _detect(detector, batch))
    return map_ahead(_with_preview, detected, size)


def _outcome(detector: Detector, source: Source) -> Outcome:
    (detected,) = _detect(detector, [_decode(detector, source)])
    return _with_preview(detected)


def _decode(detector: Detector, source: Source) -> _Decoded | Skipped:
    try:
        photo, picture = source.read()
        prepared = detector.prepare(picture.reduced(detector.longest_input_side))
    except Exception as error:  # No single file may stop a run.
        return Skipped(source.path, str(error) or type(error).__name__)
    return _Decoded(photo, picture, prepared)


def _pixels(item: _Decoded | Skipped) -> int:
    return 0 if isinstance(item, Skipped) else item.picture.image.width * item.picture.image.height


def _detect(detector: Detector, batch: list[_Decoded | Skipped]) -> Iterator[tuple[_Decoded, Regions] | Skipped]:
    inputs = [item.prepared for item in batch if isinstance(item, _Decoded)]
    found = iter(detector.detect(inputs) if inputs else ())
    for item in batch:
        yield item if isinstance(item, Skipped) else _checked(item, next(found), detector.space.width)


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
    return decoded.photo, replace(regions, preview=make_preview(decoded.picture, regions.boxes))
