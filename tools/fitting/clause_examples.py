"""The regions that the clauses' weights learn from, each with what the clause sees of it and with people's verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic_core import from_json

from probe.clauses.conditions import Condition
from probe.clauses.joining import Join
from probe.clauses.layout import Instances, Layout
from probe.evaluation.box_precision import TrueBoxes
from probe.query_encoder import QueryEncoder
from probe.recipes.context.model import Model
from probe.recipes.context.visual.photos import Photos
from probe.retrieval.galleries import MemoryGallery
from probe.retrieval.scope import Scope
from store import StoredPhoto
from store.boxes import overlaps
from store.records import Floats, Ids
from tools.fitting.meaning import Deed, MeaningQuery, Placed
from tools.fitting.verdicts import distinct_rows

RIGHT, CONTRADICTING, OTHER_KIND, UNKNOWN = 1, 0, -1, -2
_SAME_OBJECT = 0.5
_LEAST_LOGIT = -3.0


@dataclass(frozen=True, eq=False)
class Examples:
    """One query's distinct subjects. `verdicts` are among this module's four."""

    query: MeaningQuery
    condition: Condition
    layout: Layout
    things: Instances | None
    verdicts: Ids

    @property
    def subject_logits(self) -> Floats:
        return self.layout.logits[self.layout.rows]


def read_deeds(file: Path, photos: Sequence[StoredPhoto]) -> list[Deed]:
    ids = {Path(photo.path).stem: photo.id for photo in photos}
    rows = [row for row in map(from_json, file.read_bytes().splitlines()) if row["photo"] in ids]
    return [Deed(ids[row["photo"]], tuple(row["box"]), row["verb"], row["role"], row["thing"]) for row in rows]


def examples_of(
    queries: Sequence[MeaningQuery], encoder: QueryEncoder, gallery: MemoryGallery, truth: TrueBoxes
) -> Iterator[Examples]:
    """From the photos of each query's true boxes. A caption that is not read as one clause is passed over."""
    assert isinstance(encoder.probe, Model)
    planner, scope = encoder.probe.planner(encoder.reader), Scope(gallery)
    for query in queries:
        term = planner.joined(encoder.reading(query.mention.caption, query.mention.span), 1)
        photos = Photos(gallery.gather([photo for photo, _ in (*query.fitting, *query.contradicting)]))
        if len(term.conditions) != 1 or not len(photos.block):
            continue
        join = Join(term, scope)
        layout = join.layout(photos)[0]
        if len(rows := distinct_rows(photos, layout.logits, np.flatnonzero(layout.logits > _LEAST_LOGIT))):
            verdicts = judged(query, photos, rows, gallery, truth)
            layout = layout.of(rows[verdicts != UNKNOWN])
            (things,) = join.instances(photos, layout)
            yield Examples(query, term.conditions[0], layout, things, verdicts[verdicts != UNKNOWN])


def judged(query: MeaningQuery, photos: Photos, rows: Ids, gallery: MemoryGallery, truth: TrueBoxes) -> Ids:
    """`rows` come likeliest first, and only the first on each true box counts."""
    owners = photos.block.photos[photos.owner[rows]]
    boxes = np.array([gallery.boxes(p)[patch - p] for p, patch in zip(owners, photos.block.ids[rows], strict=True)])
    verdicts = np.full(len(rows), OTHER_KIND)
    of_class = [(photo, box) for photo, own in truth[query.name].items() for box in own]
    for verdict, placed in ((UNKNOWN, of_class), (CONTRADICTING, query.contradicting), (RIGHT, query.fitting)):
        verdicts[_first_on_each(placed, owners, boxes)] = verdict
    return verdicts


def _first_on_each(placed: Sequence[Placed], owners: Ids, boxes: Floats) -> list[int]:
    found = []
    for photo, box in placed:
        if len(own := np.flatnonzero(owners == photo)):
            found += own[overlaps(box, boxes[own])[0] >= _SAME_OBJECT][:1].tolist()
    return found
