"""Every score as CSV: one line for each row, test, measure and split."""

import csv
import io
from collections.abc import Iterator, Sequence

from probe.study.design.trials import CANDIDATES
from probe.study.results.metrics import Score
from probe.study.results.summary import PICKS, CollectionScores, ConditionScores
from store.inputs.tables import as_text


def as_csv(sections: Sequence[CollectionScores]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(["collection", "row", "kind", "grounded", "test", "measure", "split", "gallery", "percent"])
    for section in sections:
        for row, key, score in _scores(section):
            test, measure = key.split(maxsplit=1)
            lead = [as_text(section.name), as_text(row.name), row.kind, row.grounded, test, measure]
            for split, (gallery, value) in enumerate(zip(section.sizes[test], score.splits, strict=True), start=1):
                writer.writerow([*lead, split, min(gallery, CANDIDATES) if key == PICKS else gallery, value])
    return buffer.getvalue()


def _scores(section: CollectionScores) -> Iterator[tuple[ConditionScores, str, Score]]:
    for row in section.rows:
        yield from ((row, key, score) for key, score in row.scores.items())
    for test, sides in section.adjectives.items():
        yield section.first, f"{test} IR@1 with adjective", sides.with_adjective
        yield section.first, f"{test} IR@1 without adjective", sides.without
