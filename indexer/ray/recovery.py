"""Going on after a worker is lost, and finding the photo to blame if one keeps killing workers.

Ray's own restarts would wait for ever for a lost node's CPUs, or retry such a photo for ever.
"""

import logging
import time
from collections.abc import Callable, Iterator, Sequence

from indexer.extractor import Outcome
from indexer.sources.files import Skipped, Source
from store.errors import UnavailableError

_FRUITLESS_RUNS = 2
_SUSPECTS = 256  # Several tasks' worth, since a failed run loses all that were under way.
_DEADLY_IN_A_ROW = 3
_SECONDS_TO_SEE_A_DEAD_NODE = 5

log = logging.getLogger("wordpatch")

Run = Callable[[Sequence[Source], bool], Iterator[Outcome]]
"""Gives the outcomes of the first of those sources, in order. With True, it takes them one at a time."""


class WorkerLostError(Exception):
    """Ends a run. The outcomes that it gave before are sound."""


def with_recovery(run: Run, sources: Sequence[Source]) -> Iterator[Outcome]:
    """After a loss, a new run takes the photos that are left.

    If runs fail without giving anything, the next photos are suspects, and are taken one at a time. The one at which
    that fails is tried alone, and skipped if it then fails again.
    """
    done = fruitless = suspects_end = deadly = 0
    alone = False
    while done < len(sources):
        before, careful = done, done < suspects_end
        try:
            for outcome in run(sources[done : done + 1 if alone else suspects_end if careful else None], careful):
                yield outcome
                done, deadly = done + 1, 0
            alone = False
        except WorkerLostError as error:
            if alone and done == before:
                deadly += 1
                if deadly == _DEADLY_IN_A_ROW:
                    raise UnavailableError(
                        f"Ray's workers fail on one photo after another: {error} "
                        "What was detected is stored, and the same command goes on from there."
                    ) from error
                yield Skipped(sources[done].path, f"Ray's workers keep failing on it: {error}")
                done, alone = done + 1, False
                continue
            log.warning("A Ray worker was lost. Going on with the %d photos left.", len(sources) - done)
            alone, fruitless = careful, 0 if careful or done > before else fruitless + 1
            if fruitless == _FRUITLESS_RUNS:
                suspects_end = done + _SUSPECTS
            time.sleep(_SECONDS_TO_SEE_A_DEAD_NODE * fruitless)
