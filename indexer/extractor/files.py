"""Running a detector over picture files, decoding the next ones meanwhile."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from indexer.detectors.base import Detector, Prepared
from indexer.pictures import open_picture
from indexer.sources import Skipped, Source, fingerprint
from store import Photo, Regions
from store.errors import InvalidInputError

Outcome = tuple[Photo, Regions] | Skipped


@dataclass(frozen=True)
class _Decoded:
    photo: Photo
    prepared: Prepared


def detect_sources(detector: Detector, sources: Iterable[Source]) -> Iterator[Outcome]:
    """One outcome for each source."""
    batch: list[_Decoded] = []
    for decoded in _decode_ahead(detector, sources):
        if isinstance(decoded, Skipped):
            yield decoded
            continue
        batch.append(decoded)
        if len(batch) == detector.batch_size:
            yield from _detect(detector, batch)
            batch = []
    if batch:
        yield from _detect(detector, batch)


def _detect(detector: Detector, batch: list[_Decoded]) -> Iterator[Outcome]:
    for decoded, regions in zip(batch, detector.detect([decoded.prepared for decoded in batch]), strict=True):
        try:
            regions.validate(detector.space.width)
        except InvalidInputError as error:
            yield Skipped(decoded.photo.path, f"the detector failed on it: {error}")
        else:
            yield decoded.photo, regions


def _decode_ahead(detector: Detector, sources: Iterable[Source]) -> Iterator[_Decoded | Skipped]:
    pending: deque[Future[_Decoded | Skipped]] = deque()
    with ThreadPoolExecutor(max_workers=min(detector.batch_size, 8), thread_name_prefix="decode") as pool:
        for source in sources:
            pending.append(pool.submit(_decode, detector, source))
            if len(pending) > 2 * detector.batch_size:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _decode(detector: Detector, source: Source) -> _Decoded | Skipped:
    try:
        stamp = fingerprint(source.file)  # Taken first: a file that changes meanwhile is then read again next time.
        picture = open_picture(source.file, enough=detector.longest_input_side)
    except (InvalidInputError, OSError) as error:
        return Skipped(source.path, str(error))
    photo = Photo(source.root, source.path, picture.width, picture.height, source.path, stamp)
    return _Decoded(photo, detector.prepare(picture))
