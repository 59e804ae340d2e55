"""Rounds of marks, and how far a review's sample is from scoring every photo."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.clients import Query
from benchmarks.reporting import table
from service.concepts.requests import PatchesRequest
from service.concepts.reviewing import Reviewer
from wordpatch import Engine, Hit

MARKS = 200
Marks = Sequence[tuple[Hit, bool]]


def marked(engine: Engine, thing: str, count: int) -> Marks:
    """The first hits, one a photo. The more upright half counts as right, which can be learned."""
    hits = engine.search(f"a [{thing}]", k=count, per_photo=1).patches
    shapes = [(hit.box[3] - hit.box[1]) / (hit.box[2] - hit.box[0]) for hit in hits]
    return [(hit, shape > sorted(shapes)[len(hits) // 2]) for hit, shape in zip(hits, shapes, strict=True)]


def with_marks(thing: str, marks: Marks) -> tuple[Query, Query]:
    """The same marks in a search, and in a review that asks what to judge next."""
    caption = f"a [{thing}]"
    right, wrong = ([hit.id for hit, verdict in marks if verdict == side] for side in (True, False))
    changes = [{"patch_id": hit.id, "add": [{"name": "new", "box": hit.box, "right": ok}]} for hit, ok in marks]
    review = {"concepts": [{"name": "new", "caption": caption}], "changes": changes}
    return {"caption": caption, "right": right, "wrong": wrong}, review


def sampling_errors(directory: Path, things: Sequence[str], device: str) -> None:
    errors, overlaps = [], []
    with Engine(directory, device) as engine:
        for thing in things:
            review = with_marks(thing, marked(engine, thing, MARKS))[1]
            requests = (PatchesRequest(**review, order="likely", exact=exact) for exact in (False, True))
            served, exact = answers = [Reviewer(engine.searcher(), each).patches(each) for each in requests]
            own, true = ((c.likely, c.missed, c.precision or 0) for answer in answers for c in answer.concepts)
            errors.append(100 * np.abs(np.subtract(own, true)) / [max(true[0], 1), max(true[1], 1), 1])
            overlaps.append(len({hit.id for hit in served.patches} & {hit.id for hit in exact.patches}) / 10)
    names = ("Likely patches, %", "Missed matches, %", "Precision, points")
    rows = [
        [name, f"{np.median(own):.1f}", f"{max(own):.1f}"] for name, own in zip(names, np.array(errors).T, strict=True)
    ]
    table((f"Error of a review's sample, {len(things)} things", "Median", "Largest"), rows)
    print(f"Its ten likeliest patches overlap by {np.mean(overlaps):.2f}.\n")
