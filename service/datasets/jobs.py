"""Finds as jobs of a server. A job keeps only its matches' rows; data sets are made as they are downloaded."""

import io
from collections.abc import Callable
from zipfile import BadZipFile

import numpy as np
from pydantic import Field

from service.concepts.reviewing import concepts_of
from service.datasets.export import Export
from service.datasets.finding import find_matches
from service.datasets.matches import Rows, read_matches
from service.datasets.outlines import Outlines
from service.datasets.outlining import outline_matches
from service.datasets.queries import FindRequest
from service.datasets.schemas import FindResult, Match
from service.engine import Engine
from service.jobs import BaseJob, JobQueue
from service.search.words import pointed_at
from service.validation import InvalidFieldsError
from store.errors import InvalidInputError, NotFoundError
from store.files import write_atomically
from store.progress import Progress

_MATCHES, _OUTLINES = "matches.npy", "outlines.npz"


class FindJob(BaseJob):
    result: FindResult | None = None
    masks: bool = Field(False, description="Whether its matches have outlines.")


class FindJobs(JobQueue[FindJob, FindRequest]):
    noun, job_type, request_type = "find job", FindJob, FindRequest

    def __init__(self, engine: Engine, max_unfinished: int, searching: Callable[[], bool] = lambda: False) -> None:
        super().__init__(engine.directory / "jobs" / "finds", max_unfinished, searching)
        self._engine = engine

    def submit(self, request: FindRequest) -> FindJob:
        """What can be refused without a search is refused now."""
        for position, query in enumerate(request.queries):
            try:
                pointed_at(query)
            except InvalidInputError as error:
                raise InvalidFieldsError.within(["queries", position], error) from None
        self._engine.searcher().require_calibration()
        if request.review:
            concepts_of(self._engine.searcher(), request.review)
        return self._enqueue(FindJob(masks=request.masks), request)

    def matches(self, job_id: str, offset: int, limit: int) -> tuple[list[Match], bool]:
        """One page, and whether more follow."""
        result, rows, outlines = self._answer(job_id)
        names, rows = [query.name for query in result.queries], rows[: result.listed]
        page = read_matches(self._engine.collection, rows[offset : offset + limit], names, outlines)
        return list(page), offset + limit < len(rows)

    def export(self, job_id: str) -> Export:
        return Export(self._engine.collection, *self._answer(job_id))

    def _answer(self, job_id: str) -> tuple[FindResult, Rows, Outlines | None]:
        job = self._require_done(job_id, "matches")
        assert job.result
        try:
            outlines = Outlines.read(self._file(job_id, _OUTLINES)) if job.masks else None
            return job.result, np.asarray(np.load(self._file(job_id, _MATCHES), mmap_mode="r")), outlines
        except (OSError, ValueError, EOFError, BadZipFile):
            raise NotFoundError("The job's matches are no longer stored. Start it again.") from None

    def _execute(self, job: FindJob, request: FindRequest, progress: Progress) -> None:
        result, rows = find_matches(self._engine, request, progress)
        if request.masks:
            outlines = outline_matches(self._engine, result, rows, progress)
            write_atomically(self._file(job.id, _OUTLINES), outlines.as_bytes())
        content = io.BytesIO()
        np.save(content, rows)
        write_atomically(self._file(job.id, _MATCHES), content.getvalue())
        job.result = result
