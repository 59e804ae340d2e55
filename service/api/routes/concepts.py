"""Routes that teach and keep concepts, and that review a set of them."""

from collections.abc import Callable
from typing import Annotated, TypeVar

from fastapi import APIRouter, Form, Request, Response, UploadFile
from pydantic import Field

from service import limits, validation
from service.api.errors import documented
from service.api.routes.responses import attachment, binary
from service.api.routes.uploads import on_disk
from service.api.scheduling.answers import Pause
from service.api.scheduling.clients import client_of, while_connected
from service.api.state import Server, State
from service.concepts import keeping
from service.concepts.carrying import export_file, import_file
from service.concepts.labelled import teach_labels
from service.concepts.requests import (
    ConceptName,
    ConceptUpdate,
    PatchesRequest,
    PhotoRequest,
    QueueRequest,
    Review,
    SetUpdate,
    Teaching,
)
from service.concepts.reviewing import Reviewer
from service.concepts.schemas import ConceptDetails, PhotoReview, ReviewPatches, ReviewState, SetList, SetSummary
from service.datasets.formats.parts import safe_name
from service.search.fields import Name
from service.validation import DEFERRED, parse

Asked = TypeVar("Asked", bound=Review)
Result = TypeVar("Result")
router = APIRouter(tags=["concepts"], responses=documented(404, 409))


class BoxesFile(validation.Request):
    file: UploadFile
    set: ConceptName | None = Field(None, description="Left out: that of its classes, or else the file's name.")
    classes: list[Name] = Field([], max_length=limits.FIND_QUERIES, description="Only these. May be repeated.")


class ConceptFile(validation.Request):
    file: UploadFile
    name: ConceptName | None = Field(None, description="Another name for the concept, or for a set of several.")


@router.get("/v1/concepts")
def list_concepts(server: Server) -> SetList:
    """Every set with its concepts, and how far its review has got."""
    return SetList(sets=keeping.list_sets(server.engine.collection))


@router.post("/v1/concepts")
def teach(teaching: Annotated[Teaching, DEFERRED], server: Server) -> SetSummary:
    """Make or extend a set of concepts, and store judged boxes. Needs the write key, where there is one.

    Others' verdicts stay. If one contradicts yours, and you do not remove it, nothing is stored: 409.
    """
    return keeping.store_teaching(server.engine.collection, parse(Teaching, teaching))


@router.get("/v1/concepts/{name:path}")
def get_concept(name: str, server: Server) -> ConceptDetails:
    """A concept with its examples."""
    return keeping.details(server.engine.collection, name)


@router.patch("/v1/concepts/{name:path}")
def update_concept(name: str, update: ConceptUpdate, server: Server) -> SetSummary:
    """Give a concept another name, caption or set. Needs the write key, where there is one."""
    return keeping.update_concept(server.engine.collection, name, update)


@router.delete("/v1/concepts/{name:path}", status_code=204)
def delete_concept(name: str, server: Server) -> None:
    """With its examples. Needs the write key, where there is one."""
    keeping.delete_concept(server.engine.collection, name)


@router.patch("/v1/sets/{name:path}")
def rename_set(name: str, update: SetUpdate, server: Server) -> SetSummary:
    """Needs the write key, where there is one."""
    return keeping.rename_set(server.engine.collection, name, update.name)


@router.delete("/v1/sets/{name:path}", status_code=204)
def delete_set(name: str, server: Server) -> None:
    """With all its concepts. Needs the write key, where there is one."""
    keeping.delete_set(server.engine.collection, name)


@router.post("/v1/concept-boxes")
def teach_boxes(form: Annotated[BoxesFile, Form(media_type="multipart/form-data")], server: Server) -> SetSummary:
    """Learn a COCO file's classes. Its photos count as finished. Needs the write key, where there is one."""
    with on_disk(form.file) as path:
        return teach_labels(server.engine.collection, path, form.set, form.classes, sent=True)


@router.post("/v1/concept-files")
def import_concept(form: Annotated[ConceptFile, Form(media_type="multipart/form-data")], server: Server) -> SetSummary:
    """Add what another collection with the same models exported. Needs the write key, where there is one."""
    with on_disk(form.file) as path:
        return import_file(server.engine.collection, path, form.name)


@router.get("/v1/concept-files/{name:path}", response_class=Response, responses=binary())
async def export_concept(name: str, request: Request, server: Server, whole_set: bool = False) -> Response:
    """A concept, or else the set of that name, as one file. With `whole_set`, a set of that name comes first."""
    content = await server.scheduler.run(
        client_of(request), lambda _: export_file(server.engine.searcher(), name, whole_set)
    )
    return Response(
        content, media_type="application/octet-stream", headers=attachment(f"{safe_name(name)}.concept.json")
    )


@router.post("/v1/review")
async def review(body: Annotated[QueueRequest, DEFERRED], request: Request, server: Server) -> ReviewState:
    """Each class's estimated precision and missed matches, and the unfinished photos, the most doubtful first."""
    return await _reviewed(QueueRequest, body, Reviewer.state, request, server)


@router.post("/v1/review/photo")
async def review_photo(body: Annotated[PhotoRequest, DEFERRED], request: Request, server: Server) -> PhotoReview:
    """One photo's judged boxes and proposals."""
    return await _reviewed(PhotoRequest, body, Reviewer.photo, request, server)


@router.post("/v1/review/patches")
async def review_patches(body: Annotated[PatchesRequest, DEFERRED], request: Request, server: Server) -> ReviewPatches:
    """The patches whose marks would teach most, or the likeliest ones that nobody has judged."""
    return await _reviewed(PatchesRequest, body, Reviewer.patches, request, server)


async def _reviewed(
    kind: type[Asked], body: object, answer: Callable[[Reviewer, Asked], Result], request: Request, server: State
) -> Result:
    def work(pause: Pause) -> Result:
        asked = parse(kind, body)  # Validated here, off the event loop.
        return answer(Reviewer(server.engine.searcher(), asked, pause), asked)

    return await while_connected(request, server.scheduler.run(client_of(request), work))
