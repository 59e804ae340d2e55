"""Which patches to ask about next."""

import numpy as np

from probe.concepts.teaching import Lesson
from store.records import Floats, Ids


def most_teaching(lesson: Lesson, ids: Ids, photos: Ids, chances: Floats, count: int) -> Ids:
    """The positions of up to `count` of the patches."""
    return np.argsort(np.abs(chances - 0.5), kind="stable")[:count]
