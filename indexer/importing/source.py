"""Feature files, opened and checked before any collection is touched."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from indexer.importing.finding import FeatureReader, find_readers
from indexer.importing.labelling import Labeller
from indexer.importing.npz import NpzFiles
from indexer.importing.rows import DecodedRow, FeatureRow
from store import FeatureSpace, Regions
from store.errors import InvalidInputError, SpaceMismatchError

_ROWS_TO_SAMPLE = 5
_ROWS_TO_TRY = 50
_MAX_KEY_LENGTH = 2000


@dataclass(frozen=True)
class ImportOptions:
    vocabulary: Path | None = None
    attributes: Path | None = None
    weights: Path | None = None
    space: str | None = None
    allow_pickle: bool = False


class FeatureSource:
    def __init__(self, paths: Sequence[Path], options: ImportOptions | None = None) -> None:
        self._options = options = options or ImportOptions()
        if options.space is not None and not (options.space.strip() and options.space.isprintable()):
            raise InvalidInputError("--space needs a name, such as my-detector.")
        self._readers = find_readers(paths, options.allow_pickle)
        samples = _samples(self._readers)
        self.first_rows = [row for reader in samples for row in islice(reader.rows(), 2)]
        self.size = sum(reader.size for reader in self._readers)
        self.space = self._common_space(samples)
        self.may_find_labels = bool(options.weights or options.allow_pickle)
        folders = [reader.path if reader.path.is_dir() else reader.path.parent for reader in self._readers]
        self._labeller = Labeller(options.vocabulary, options.attributes, options.weights, folders)
        self._labeller.prepare([row for sample in samples.values() for row in sample], self.space.width)

    def space_for(self, present: FeatureSpace | None) -> FeatureSpace:
        """With --space, the user may vouch that these features belong with the ones that a collection has."""
        if present is None or present == self.space:
            return self.space
        if present.detector == self.space.detector and self.space.width < present.width:
            raise SpaceMismatchError(
                f"{row_location(self.first_rows[0])}: its features are cut short or of another kind: "
                f"{self.space.width}-d, and the collection holds {present}."
            )
        same_width = present.width == self.space.width
        if not (same_width and present.detector == self._options.space):
            vouch = f", or pass --space {present.detector} if the very same weights made both" if same_width else ""
            present.require(self.space, "What you are importing", f"Use another collection (-c DIR){vouch}.")
        return present

    @property
    def has_unread_labels(self) -> bool:
        return any(isinstance(reader, NpzFiles) and reader.has_unread_labels for reader in self._readers)

    def rows(self) -> Iterator[FeatureRow]:
        return chain.from_iterable(reader.rows() for reader in self._readers)

    def read(self, row: FeatureRow) -> tuple[Regions, int, int]:
        """A row's regions, with its photo's width and height."""
        decoded = _decode(row)
        if not len(decoded.features):
            decoded = replace(decoded, features=decoded.features.reshape(0, self.space.width))
        if (width := decoded.features.shape[1]) != self.space.width:
            raise InvalidInputError(
                f"its features are cut short or of another kind: {width}-d, not {self.space.width}-d"
            )
        regions = self._labeller.regions(decoded)
        regions.validate(self.space.width)
        return regions, decoded.width, decoded.height

    def _common_space(self, samples: dict[FeatureReader, list[DecodedRow]]) -> FeatureSpace:
        names = {self._options.space or reader.space(sample): reader.path for reader, sample in samples.items()}
        if len(names) > 1:
            kinds = " and ".join(f"{name} ({path})" for name, path in names.items())
            raise SpaceMismatchError(
                f"These files belong to different feature spaces: {kinds}. Import each into its own collection, "
                "or pass --space NAME if the very same weights made them all."
            )
        # The widest, since a row that is cut short can look like a narrower one.
        width = max(row.features.shape[1] for sample in samples.values() for row in sample)
        return FeatureSpace(next(iter(names)), "imported", "", width)


def row_location(row: FeatureRow) -> str:
    return f"{row.file}{f', line {row.line}' if row.line else ''}, image {row.key[:200]}"


def _decode(row: FeatureRow) -> DecodedRow:
    if not (0 < len(row.key) <= _MAX_KEY_LENGTH and row.key.isprintable()):
        raise InvalidInputError("its image id is empty, too long or not text")
    return row.decode()


def _samples(readers: list[FeatureReader]) -> dict[FeatureReader, list[DecodedRow]]:
    """A short file without one sound row does not hold up the others: its rows are reported in their turn."""
    samples, first_problem = {}, None
    for reader in readers:
        sample, problems = _sample(reader)
        if sample:
            samples[reader] = sample
        elif len(problems) == _ROWS_TO_TRY:
            raise InvalidInputError(f"No usable features: {problems[0]}.")
        else:
            first_problem = first_problem or problems[0]
    if not samples:
        raise InvalidInputError(f"No usable features: {first_problem}.")
    return samples


def _sample(reader: FeatureReader) -> tuple[list[DecodedRow], list[str]]:
    """The first rows that are sound, as far as can be told without a vocabulary, and what is wrong with the others."""
    sample, problems = [], []
    for row in islice(reader.rows(), _ROWS_TO_TRY):
        try:
            decoded = _decode(row)
            count, width = decoded.features.shape
            Regions(decoded.boxes, np.ones(count, np.float32), ("",) * count, decoded.features).validate(width)
            if not (count and width):
                raise InvalidInputError("it has no regions")
            sample.append(decoded)
        except InvalidInputError as error:
            problems.append(f"{row_location(row)}: {error}")
        if len(sample) == _ROWS_TO_SAMPLE:
            break
    return sample, problems
