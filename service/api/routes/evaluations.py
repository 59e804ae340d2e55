"""Routes for evaluation jobs."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Response, UploadFile
from pydantic import BaseModel, Field

from service import limits
from service.api.errors import documented
from service.api.state import Server
from service.evaluation import EvaluationRequest, Outcome
from service.evaluation.jobs import Job
from service.evaluation.queries_file import read_sent_queries
from service.evaluation.schemas import GalleryName
from service.validation import DEFERRED, Request, parse

router = APIRouter(tags=["evaluations"])
RunName = Annotated[str | None, Query(max_length=limits.NAME_CHARACTERS, description="Shown in the list of runs.")]


class QueriesFile(Request):
    file: UploadFile = Field(description="One JSON query a line, or a JSON list. The run takes its name.")
    gallery: GalleryName = "targets"


class JobList(BaseModel):
    evaluations: list[Job]


class RankList(BaseModel):
    ranks: list[Outcome]


@router.post("/v1/evaluations", status_code=202)
def start_evaluation(
    request: Annotated[EvaluationRequest, DEFERRED], response: Response, server: Server, name: RunName = None
) -> Job:
    """Queue an evaluation. An empty object evaluates the held-out pairs."""
    job = server.jobs.submit(parse(EvaluationRequest, request), name)  # Validated here, off the event loop.
    response.headers["Location"] = f"/v1/evaluations/{job.id}"
    return job


@router.post("/v1/evaluations/file", status_code=202)
def start_file_evaluation(
    form: Annotated[QueriesFile, Form(media_type="multipart/form-data")], response: Response, server: Server
) -> Job:
    """Queue an evaluation of a file's queries. A refusal and each outcome name their line."""
    name = (form.file.filename or "queries")[: limits.NAME_CHARACTERS]
    request = EvaluationRequest(queries=read_sent_queries(form.file.file.read(), name), gallery=form.gallery)
    return start_evaluation(request, response, server, name)


@router.get("/v1/evaluations")
def list_evaluations(server: Server) -> JobList:
    """Newest first."""
    return JobList(evaluations=server.jobs.all())


@router.get("/v1/evaluations/{id}", responses=documented(404))
def get_evaluation(id: str, server: Server) -> Job:
    return server.jobs.get(id)


@router.get("/v1/evaluations/{id}/ranks", responses=documented(404))
def get_ranks(id: str, server: Server) -> RankList:
    """Each query's ranks, or why it has none."""
    return RankList(ranks=server.jobs.outcomes(id))


@router.post("/v1/evaluations/{id}/cancel", responses=documented(404))
def cancel_evaluation(id: str, server: Server) -> Job:
    """A finished evaluation stays as it is."""
    return server.jobs.cancel(id)
