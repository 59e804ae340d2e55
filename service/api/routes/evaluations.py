"""Routes for evaluation jobs."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel

from service import limits
from service.api.errors import documented
from service.api.state import Server
from service.evaluation import EvaluationRequest, Outcome
from service.evaluation.jobs import Job
from service.validation import DEFERRED, parse

router = APIRouter(tags=["evaluations"])
RunName = Annotated[str | None, Query(max_length=limits.NAME_CHARACTERS, description="Shown in the list of runs.")]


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
