"""Giving names to imported regions."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from indexer.importing.rows import Array, DecodedRow
from indexer.vocabulary import read_vocabulary
from store import Regions
from store.errors import InvalidInputError


class Labeller:
    def __init__(
        self, vocabulary: Path | None, attributes: Path | None, weights: Path | None, near: list[Path]
    ) -> None:
        self._given = [read_vocabulary(path) if path else None for path in (vocabulary, attributes)]
        self._near = [*near, *(path.parent for path in (vocabulary, weights) if path)]
        self._head = None
        if weights:
            from indexer.detectors.faster_rcnn_vg import ClassHead

            self._head = ClassHead(weights)

    @cached_property
    def names(self) -> tuple[list[str], list[str]]:
        """Of classes and attributes. Looked for only once a file turns out to number them."""
        from indexer.detectors.vg_names import visual_genome_names

        return visual_genome_names(self._given[0], self._given[1], self._near, any_length=self._head is None)

    def prepare(self, sample: list[DecodedRow], width: int) -> None:
        """Fail now over what would fail in every row."""
        unlabelled = any(row.classes is None for row in sample)
        if self._head and unlabelled and width != self._head.width:
            raise InvalidInputError(f"--weights labels {self._head.width}-d features, but these are {width}-d.")
        if (self._head and unlabelled) or any(isinstance(row.classes, np.ndarray) for row in sample):
            known = len(self.names[0])
            highest = [int(row.classes.max(initial=0)) for row in sample if isinstance(row.classes, np.ndarray)]
            if 2 * sum(number >= known for number in highest) > len(highest):
                raise InvalidInputError(
                    f"The features have class numbers up to {max(highest):,}, but the vocabulary has {known:,} names. "
                    "Pass the list that they were made with as --vocabulary FILE."
                )

    def regions(self, row: DecodedRow) -> Regions:
        if row.classes is None and self._head and row.features.shape[1] == self._head.width:
            confidences, classes, attributes = self._head(row.features)
            row = replace(row, confidences=np.nan_to_num(confidences), classes=classes, attributes=attributes)
        labels, described = row.classes, row.attributes
        if isinstance(labels, np.ndarray):
            labels = _named(labels, self.names[0], "--vocabulary")
        if isinstance(described, np.ndarray):
            described = _named(described, self.names[1], "--attributes") if self.names[1] else None
        return Regions(
            boxes=row.boxes,
            confidences=np.ones(len(row.boxes), np.float32) if row.confidences is None else row.confidences,
            labels=("",) * len(row.boxes) if labels is None else tuple(labels),
            features=row.features,
            attributes=tuple(described) if described and any(described) else (),
        )


def _named(numbers: Array, names: list[str], option: str) -> list[str]:
    listed = numbers.ravel().tolist()
    for number in listed:
        if not 0 <= number < len(names):
            raise InvalidInputError(f"it has the number {number}, but {option} names only 0 to {len(names) - 1}")
    return [names[number] for number in listed]
