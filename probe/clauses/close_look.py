"""Judging the best hits by their own pixels."""

from dataclasses import dataclass

import numpy as np

from probe.clauses.planning import Planner
from probe.reading.parts import Reading
from probe.retrieval.scope import Scope
from probe.retrieval.stages import CloseUps, Inspector
from store.boxes import SAME_OBJECT, overlaps
from store.index import Hits
from store.records import Floats
from store.vectors import apart_from, unit

MOST_LOOKS = 40
_WIDENING = 1.3
_LEAST_ASPECT = 0.75  # The embedder squashes a picture into a square.
_MOST_CHANGE = 2.5  # In logits, so that pixels cannot overturn a clause that the boxes contradict.


@dataclass(frozen=True, eq=False)
class CloseLook:
    """A hit gains by how much better its close-up fits `direction` than those of the other hits do.

    A box that duplicates a better hit changes as that does.
    """

    direction: Floats
    close_ups: CloseUps

    def __call__(self, scope: Scope, best: Hits) -> Hits:
        leaders, areas = looked_at(scope, best)
        vectors = self.close_ups(scope, list(areas.values()))
        fits = {row: float(each @ self.direction) for row, each in zip(areas, vectors, strict=True) if each is not None}
        usual = float(np.mean([*fits.values()] or 0))
        changes = np.array([fits.get(leader, usual) - usual for leader in leaders], np.float32)
        return Hits(best.ids, best.scores + changes.clip(-_MOST_CHANGE, _MOST_CHANGE), best.photos)


def close_look(reading: Reading, planner: Planner, close_ups: CloseUps) -> Inspector:
    network, named = planner.weights.networks["close_look"], directions(reading, planner)
    return CloseLook(network.perceptron.linear @ np.array([named[name] for name in network.names]), close_ups)


def directions(reading: Reading, planner: Planner) -> dict[str, Floats]:
    """The embedder's vectors of the subject, and of what the caption affirms besides the names of its things."""
    things = [noun for clause in reading.clauses if not clause.negated for noun in clause.things]
    names = np.array([planner.encoder.vector(noun.word) for noun in (*reading.subjects, *things)])
    caption = planner.encoder.vector(reading.affirmed)
    return {"word": unit(names[0]), "rest": apart_from(caption, names) / np.linalg.norm(caption)}


def looked_at(scope: Scope, best: Hits) -> tuple[list[int], dict[int, tuple[int, Floats]]]:
    """For each hit, the row of the best hit on its object. And for the first such rows, a photo and an area of it."""
    assert best.photos is not None
    leaders, boxes, areas = [], dict[int, tuple[int, Floats]](), {}
    for row, (patch, photo) in enumerate(zip(best.ids.tolist(), best.photos.tolist(), strict=True)):
        if (stored := scope.gallery.boxes(photo)) is None:
            leaders.append(row)
            continue
        box = stored[patch - photo]
        same = (at for at, (owner, other) in boxes.items() if owner == photo and overlaps(box, other) > SAME_OBJECT)
        leaders.append(next(same, row))
        if leaders[-1] == row and len(boxes) < MOST_LOOKS:
            boxes[row], areas[row] = (photo, box), (photo, surroundings(box))
    return leaders, areas


def surroundings(box: Floats) -> Floats:
    centre, sides = (box[:2] + box[2:]) / 2, _WIDENING * (box[2:] - box[:2])
    sides = np.maximum(sides, _LEAST_ASPECT * sides.max())
    return np.concatenate([centre - sides / 2, centre + sides / 2])
