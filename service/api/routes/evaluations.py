"""Routes for evaluation jobs."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Response, UploadFile
from pydantic import BaseModel, Field

from service import limits
from service.api.errors import documented
from service.api.routes.uploads import name_of, on_disk
from service.api.state import Server
from service.datasets.queries_file import read_find_queries
from service.evaluation import EvaluationRequest, Outcome
from service.evaluation.boxes.evaluating import box_request
from service.evaluation.boxes.schemas import BoxEvaluation
from service.evaluation.jobs import Job
from service.evaluation.queries_file import read_queries
from service.evaluation.schemas import GalleryName
from service.labels.coco import read_coco
from service.search.wording import LIKELY
from service.validation import DEFERRED, Request, parse
from store.inputs.text import read_text

router = APIRouter(tags=["evaluations"])
RunName = Annotated[str | None, Query(max_length=limits.NAME_CHARACTERS, description="Shown in the list of runs.")]


class QueriesFile(Request):
    file: UploadFile = Field(description="One JSON query a line, or a JSON list. The run takes its name.")
    gallery: GalleryName = "targets"


class BoxFiles(Request):
    """`min_probability`, `context` and `look_closer` apply to each query that does not set them itself."""

    instances: UploadFile = Field(description="COCO instances JSON. The run takes its name.")
    queries: UploadFile | None = Field(
        None, description="A table of classes and queries, or a find's queries as JSON. Left out: every class by name."
    )
    min_probability: float = Field(LIKELY, ge=0, le=1, description="The cut.")
    context: float = Field(1, ge=0, le=4)
    look_closer: bool = False
    ks: list[int] = Field([10, 100, 1000], max_length=20)
    include_seen: bool = Field(False, description="Also score the photos that the search learned from.")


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
    with on_disk(form.file) as path:
        queries = read_queries(path)
    return start_evaluation(
        EvaluationRequest(queries=queries, gallery=form.gallery), response, server, name_of(form.file)
    )


@router.post("/v1/evaluations/boxes", status_code=202)
def start_box_evaluation(
    form: Annotated[BoxFiles, Form(media_type="multipart/form-data")], response: Response, server: Server
) -> Job:
    """Queue an evaluation of what a find would export, against the boxes of a COCO file."""
    with on_disk(form.instances) as path:
        classes, text = read_coco(path).classes, read_text(path)
    queries = None
    if form.queries:
        with on_disk(form.queries) as path:
            queries = read_find_queries(path)
    request = box_request(classes, queries, form.model_dump(exclude={"instances", "queries"}))
    job = server.jobs.submit_boxes(text, request, name_of(form.instances))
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


@router.get("/v1/evaluations/{id}/report", responses=documented(404))
def get_report(id: str, server: Server) -> BoxEvaluation:
    """Of an evaluation against boxes: each class's figures and curve, and the worst misses."""
    return server.jobs.report(id)


@router.post("/v1/evaluations/{id}/cancel", responses=documented(404))
def cancel_evaluation(id: str, server: Server) -> Job:
    """A finished evaluation stays as it is."""
    return server.jobs.cancel(id)
